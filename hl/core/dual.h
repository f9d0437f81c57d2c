// Dual numbers: a value with its derivative, carried through arithmetic and the hl:: functions.
//
// A slope of 0 times an infinity counts as 0, as does an infinite slope fed to a function that has
// flattened out. That keeps NaN out of the tails, and lets the compiler drop a constant's terms.
#pragma once

#include "hl/core/math.h"
#include "hl/core/number.h"

namespace hl {
namespace detail {

/// Whether the compiler knows x, so that a guard can be left out or will fold away. nvcc cannot
/// say, so there the answer is `on_gpu`.
template <class T>
HL_HOST_DEVICE HL_INLINE constexpr bool is_constant([[maybe_unused]] T x,
                                                    [[maybe_unused]] bool on_gpu) {
#ifdef __CUDA_ARCH__
  return on_gpu;
#else
  return __builtin_constant_p(x);
#endif
}

/// Unlike hl::abs, this works in a constant expression.
template <class T>
HL_HOST_DEVICE HL_INLINE constexpr T magnitude(T x) {
  if (__builtin_is_constant_evaluated()) return x < 0 ? -x : x;
  return Math<T>::abs(x);
}

/// slope * factor, for a factor that may be infinite.
template <class T>
HL_HOST_DEVICE HL_INLINE constexpr T times(T slope, T factor) {
  return slope * (slope == 0 ? T{0} : factor);
}

/// slope * factor, for a factor that fades to 0 as the slope may grow past all bounds.
template <class T>
HL_HOST_DEVICE HL_INLINE T times_fading(T slope, T factor) {
  const T product = slope * factor;
  if (is_constant(slope, false) && magnitude(slope) < T(highest<T>)) return product;
  return factor == 0 ? factor : product;
}

}  // namespace detail

/// Comparisons look at the value alone, so a branch has the derivative of the arm that it takes.
/// There is no conversion to T, which would lose the slope unnoticed.
template <class T>
struct Dual : detail::NumberOperators<Dual<T>> {
  T value;
  T slope;

  Dual() = default;
  HL_HOST_DEVICE constexpr Dual(T at, T derivative) : value(at), slope(derivative) {}
  template <class U,
            class = stl::enable_if_t<stl::is_arithmetic_v<compute_t<U>> || stl::is_same_v<U, T>>>
  HL_HOST_DEVICE constexpr Dual(U constant) : value(static_cast<T>(constant)), slope(0) {}

  friend HL_HOST_DEVICE HL_INLINE constexpr Dual operator-(Dual a) { return {-a.value, -a.slope}; }

  friend HL_HOST_DEVICE HL_INLINE constexpr Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.slope + b.slope};
  }

  friend HL_HOST_DEVICE HL_INLINE constexpr Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.slope - b.slope};
  }

  friend HL_HOST_DEVICE HL_INLINE constexpr Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, detail::times(a.slope, b.value) + detail::times(b.slope, a.value)};
  }

  friend HL_HOST_DEVICE HL_INLINE constexpr Dual operator/(Dual a, Dual b) {
    // Where only the slope is wanted, this leaves one division.
    const T reciprocal = 1 / b.value;
    const T quotient = a.value * reciprocal;
    const T loss = b.slope * quotient;
    // As a denominator nears overflow, its slope may get there first. The quotient has vanished by
    // then, as it has not at a pole. The comparison also drops the NaN of 0 times an infinity.
    const T limit = detail::magnitude(quotient) < T(0x1p-64) ? T(kLargest) : T(highest<T>);
    T kept = detail::magnitude(loss) <= limit ? loss : T{0};
    if (detail::is_constant(b.slope, true)) kept = b.slope == 0 ? T{0} : kept;
    return {a.value / b.value, (a.slope - kept) * reciprocal};
  }

 private:
  static constexpr auto kLargest = stl::numeric_limits<T>::max();
};

/// Each rule takes the form that keeps a small slope accurate, and shares its costly step with the
/// value.
template <class T>
struct Math<Dual<T>> {
#define HL_RULE HL_HOST_DEVICE static HL_INLINE Dual<T>

  HL_RULE exp(Dual<T> x) { return fading(x, M::exp(x.value), M::exp(x.value)); }
  HL_RULE expm1(Dual<T> x) { return fading(x, M::expm1(x.value), M::exp(x.value)); }
  HL_RULE exp2(Dual<T> x) {
    const T value = M::exp2(x.value);
    return fading(x, value, T(0.69314718055994531) * value);
  }

  HL_RULE log(Dual<T> x) { return steep(x, M::log(x.value), 1 / x.value); }
  HL_RULE log2(Dual<T> x) { return steep(x, M::log2(x.value), T(1.4426950408889634) / x.value); }
  HL_RULE log1p(Dual<T> x) { return steep(x, M::log1p(x.value), 1 / (1 + x.value)); }
  HL_RULE sqrt(Dual<T> x) { return steep(x, M::sqrt(x.value), T(0.5) * M::rsqrt(x.value)); }
  HL_RULE rsqrt(Dual<T> x) {
    const T value = M::rsqrt(x.value);
    return {value, times_either(x.slope, T(-0.5) * value / x.value)};
  }

  HL_RULE pow(Dual<T> base, Dual<T> exponent) {
    using detail::times;
    const T value = M::pow(base.value, exponent.value);
    return {value, times_either(base.slope,
                                times(exponent.value, M::pow(base.value, exponent.value - 1))) +
                       times(exponent.slope, times(value, M::log(base.value)))};
  }

  HL_RULE sin(Dual<T> x) { return {M::sin(x.value), x.slope * M::cos(x.value)}; }
  HL_RULE cos(Dual<T> x) { return {M::cos(x.value), -x.slope * M::sin(x.value)}; }
  HL_RULE atan(Dual<T> x) { return fading(x, M::atan(x.value), 1 / (1 + x.value * x.value)); }

  HL_RULE erf(Dual<T> x) {
    return fading(x, M::erf(x.value), T(kTwoOverRootPi) * M::quick_decay(x.value * x.value));
  }
  HL_RULE erfc(Dual<T> x) {
    return fading(x, M::erfc(x.value), T(-kTwoOverRootPi) * M::gaussian(x.value, 1));
  }
  HL_RULE normal_cdf(Dual<T> x) {
    return fading(x, M::normal_cdf(x.value), T(0.39894228040143268) * M::gaussian(x.value, 0.5));
  }

  HL_RULE sigmoid(Dual<T> x) {
    const T e = M::decay(x.value);
    const T upper = M::quick_divide(1, 1 + e);
    const T lower = e * upper;
    return fading(x, x.value < 0 ? lower : upper, lower * upper);
  }

  HL_RULE tanh(Dual<T> x) {
    const T e = M::quick_decay(2 * x.value);
    const T sum = M::quick_divide(2, 1 + e);  // 1 + |tanh(x)|
    const T gap = e * sum;
    return fading(x, M::tanh_given(x.value, gap), gap * sum);
  }

  HL_RULE softplus(Dual<T> x) { return fading(x, M::softplus(x.value), M::sigmoid(x.value)); }

  HL_RULE floor(Dual<T> x) { return M::floor(x.value); }
  HL_RULE ceil(Dual<T> x) { return M::ceil(x.value); }
  HL_RULE rint(Dual<T> x) { return M::rint(x.value); }

  HL_RULE abs(Dual<T> x) {
    const T signed_slope = x.value < 0 ? -x.slope : x.slope;
    return {M::abs(x.value), x.value == 0 ? T{0} : signed_slope};
  }

  // A tie has the slope of `b`. Comparing the values directly leaves a loop scalar under g++ 13.
  HL_RULE max(Dual<T> a, Dual<T> b) {
    return {M::max(a.value, b.value), a.value - b.value > 0 ? a.slope : b.slope};
  }
  HL_RULE min(Dual<T> a, Dual<T> b) {
    return {M::min(a.value, b.value), a.value - b.value < 0 ? a.slope : b.slope};
  }

  HL_HOST_DEVICE static HL_INLINE bool isnan(Dual<T> x) { return M::isnan(x.value); }

  HL_RULE quick_divide(Dual<T> numerator, Dual<T> denominator) { return numerator / denominator; }

 private:
  using M = Math<T>;
  static constexpr double kTwoOverRootPi = 1.1283791670955126;

  // For a factor that has a pole and also fades.
  HL_HOST_DEVICE static HL_INLINE T times_either(T slope, T factor) {
    return detail::times_fading(slope, slope == 0 ? T{0} : factor);
  }

  // The chain rule, for a derivative that fades to 0 and for one that has a pole.
  HL_RULE fading(Dual<T> x, T value, T derivative) {
    return {value, detail::times_fading(x.slope, derivative)};
  }
  HL_RULE steep(Dual<T> x, T value, T derivative) {
    return {value, detail::times(x.slope, derivative)};
  }

#undef HL_RULE
};

}  // namespace hl

// NOLINTNEXTLINE(bugprone-std-namespace-modification): it is for a type of hl's own.
HL_LIMITS_OF(class T, hl::Dual<T>, T);
