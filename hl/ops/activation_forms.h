// Turns an activation, a function of one value, into apply functors. docs/activations.md says what
// an activation may define.
#pragma once

#include "hl/core/coarse.h"
#include "hl/core/dual.h"
#include "hl/core/traits.h"

namespace hl {
namespace detail {

// These find a member that is not const as well, which is then an error and not passed over.
template <class F, class T>
using derivative_t = decltype(stl::declval<F&>().derivative(stl::declval<T>()));
template <class F, class T>
using derivative_from_output_t =
    decltype(stl::declval<F&>().derivative_from_output(stl::declval<T>()));

template <class F, class T>
inline constexpr bool kHasDerivative = kCompiles<derivative_t, F, T>;
template <class F, class T>
inline constexpr bool kHasDerivativeFromOutput = kCompiles<derivative_from_output_t, F, T>;

HL_CALLS_USER_CODE
template <class T, class F>
HL_HOST_DEVICE HL_INLINE_CALLER T value_at(const F& f, T x) {
  static_assert(!stl::is_integral_v<T>, "hl: an activation needs a floating type");
  return static_cast<T>(f(x));
}

}  // namespace detail

/// f(x) and its derivative by dual numbers, whatever else `f` defines.
HL_CALLS_USER_CODE
template <class F, class T>
HL_HOST_DEVICE HL_INLINE_CALLER Dual<T> differentiate(const F& f, T x) {
  static_assert(!stl::is_integral_v<T>, "hl: an activation needs a floating type");
  static_assert(detail::kCompiles<detail::call_t, const F, Dual<T>>,
                "hl: to be differentiated, an activation must be `template <class T> T "
                "operator()(T x) const`; or give it a derivative(x)");
  Dual<T> seed(x, 1);
  return f(seed);
}

namespace detail {

/// The compiler drops whichever a caller ignores.
HL_CALLS_USER_CODE
template <class T, class F>
HL_HOST_DEVICE HL_INLINE_CALLER Dual<T> slope_and_value(const F& f, T x) {
  if constexpr (kHasDerivative<F, T>) {
    return {value_at(f, x), static_cast<T>(f.derivative(x))};
  } else if constexpr (kHasDerivativeFromOutput<F, T>) {
    const T y = value_at(f, x);
    return {y, static_cast<T>(f.derivative_from_output(y))};
  } else {
    return differentiate(f, x);
  }
}

/// f(x), and the derivative that the backward forms use.
template <class T, class F>
HL_HOST_DEVICE HL_INLINE_CALLER Dual<T> evaluate(const F& f, T x) {
  const Dual<T> result = slope_and_value(f, x);
  // Otherwise a NaN would take one arm of a branch, and have that arm's slope.
  return {result.value, hl::isnan(x) ? x : result.slope};
}

template <class F>
struct FormOf {
  F f;

#ifdef __CUDACC__
  /// Never runs. The functions above let a host-only activation through for the CPU's sake; naming
  /// this in a kernel makes leaving out HL_HOST_DEVICE a compile error.
  template <class T>
  __device__ void require_device_code(T x) const {
    static_assert(stl::is_class_v<F>, "hl: a functor for the GPU must be a struct or a lambda");
    f(x);
    if constexpr (kHasDerivative<F, T>) f.derivative(x);
    if constexpr (kHasDerivativeFromOutput<F, T>) f.derivative_from_output(x);
  }
#endif
};

/// F, computed in Coarse.
template <class F>
struct Coarsely {
  F f;

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE float operator()(float x) const { return value_at(f, Coarse(x)).value; }
  HL_CALLS_USER_CODE
  HL_HOST_DEVICE float derivative(float x) const {
    return slope_and_value(f, Coarse(x)).slope.value;
  }
};

// Dual numbers hold an activation to the hl:: functions. One with a derivative of its own is free
// to call others, which Coarse would not suit.
template <class F, class = void>
inline constexpr bool kTakesCoarse =
    kCompiles<call_t, const F, Coarse> && !kHasDerivative<F, float> &&
    !kHasDerivativeFromOutput<F, float>;
template <class F>
inline constexpr bool kTakesCoarse<F, stl::void_t<decltype(F::coarse_math)>> = F::coarse_math;

}  // namespace detail

/// y = f(x)
template <class F>
struct Forward : detail::FormOf<F> {
  template <class T, class U>
  HL_HOST_DEVICE void operator()(T& y, U x) const {
    y = detail::value_at<T>(this->f, static_cast<T>(x));
  }
};

/// dx = dy * f'(x)
template <class F>
struct Backward : detail::FormOf<F> {
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& dx, U dy, V x) const {
    dx = static_cast<T>(dy) * detail::evaluate(this->f, static_cast<T>(x)).slope;
  }
};

/// dx = dy * f'(x), given y = f(x)
template <class F>
struct BackwardFromOutput : detail::FormOf<F> {
  HL_CALLS_USER_CODE
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& dx, U dy, V y) const {
    static_assert(detail::kHasDerivativeFromOutput<F, T>,
                  "hl: backward_from_output needs an activation with derivative_from_output(y)");
    const auto slope = static_cast<T>(this->f.derivative_from_output(static_cast<T>(y)));
    dx = static_cast<T>(dy) * (hl::isnan(y) ? static_cast<T>(y) : slope);
  }
};

/// y = f(x + bias)
template <class F>
struct BiasForward : detail::FormOf<F> {
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& y, U x, V bias) const {
    y = detail::value_at(this->f, static_cast<T>(x + bias));
  }
};

/// dx = dy * f'(x + bias)
template <class F>
struct BiasBackward : detail::FormOf<F> {
  template <class T, class U, class V, class W>
  HL_HOST_DEVICE void operator()(T& dx, U dy, V x, W bias) const {
    dx = static_cast<T>(dy) * detail::evaluate(this->f, static_cast<T>(x + bias)).slope;
  }
};

/// y = f(a) * b
template <class F>
struct GatedForward : detail::FormOf<F> {
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& y, U a, V b) const {
    y = detail::value_at(this->f, static_cast<T>(a)) * static_cast<T>(b);
  }
};

/// da = dy * b * f'(a), and db = dy * f(a)
template <class F>
struct GatedBackward : detail::FormOf<F> {
  template <class T, class U, class V, class W, class X>
  HL_HOST_DEVICE void operator()(T& da, U& db, V dy, W a, X b) const {
    const Dual<T> gate = detail::evaluate(this->f, static_cast<T>(a));
    da = static_cast<T>(dy * b) * gate.slope;
    db = static_cast<U>(dy * gate.value);
  }
};

/// The form that a GPU runs when all operands have 16 bits.
template <template <class> class Form, class F,
          class = stl::enable_if_t<stl::is_base_of_v<detail::FormOf<F>, Form<F>> &&
                                   !stl::is_same_v<Form<F>, BackwardFromOutput<F>>>,
          class = stl::enable_if_t<detail::kTakesCoarse<F>>>
HL_HOST_DEVICE Form<detail::Coarsely<F>> for_16_bits(const Form<F>& form) {
  return {{{form.f}}};
}

// These serve the host, of which NVRTC compiles nothing.
#ifndef __CUDACC_RTC__
#define HL_DEFINE(name, Form)   \
  template <class F>            \
  constexpr Form<F> name(F f) { \
    return {{f}};               \
  }
HL_DEFINE(forward, Forward)
HL_DEFINE(backward, Backward)
HL_DEFINE(backward_from_output, BackwardFromOutput)
HL_DEFINE(bias_forward, BiasForward)
HL_DEFINE(gated_forward, GatedForward)
HL_DEFINE(gated_backward, GatedBackward)
#undef HL_DEFINE
#endif

}  // namespace hl
