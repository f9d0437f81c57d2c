// Math functions for functors, on both devices. docs/numerics.md gives their ulp bounds.
#pragma once

#include "hl/core/element.h"
#include "hl/core/math_float.h"

// The functions of one argument that the C library has under the same name.
// clang-format off
#define HL_FOR_EACH_LIBM_FUNCTION(X)                                                           \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log1p) X(sin) X(cos) X(atan) X(tanh) X(erf) X(erfc) \
  X(sqrt) X(floor) X(ceil) X(rint)
// clang-format on

namespace hl {

/// The math of number type T. Specialise it to give the hl:: functions a new type.
template <class T>
struct Math;

namespace detail {

// long double serves references on the host. A GPU has none.
#ifdef __CUDA_ARCH__
#define HL_LONG(name) name
#else
#define HL_LONG(name) name##l
#endif

template <class T>
struct CLibrary {
#define HL_DEFINE(name)                               \
  template <class... Same>                            \
  HL_HOST_DEVICE static HL_INLINE T name(Same... x) { \
    if constexpr (stl::is_same_v<T, float>) {         \
      return ::name##f(x...);                         \
    } else if constexpr (stl::is_same_v<T, double>) { \
      return ::name(x...);                            \
    } else {                                          \
      return ::HL_LONG(name)(x...);                   \
    }                                                 \
  }
  HL_FOR_EACH_LIBM_FUNCTION(HL_DEFINE)
  HL_DEFINE(fabs)
  HL_DEFINE(pow)
#undef HL_DEFINE
#undef HL_LONG
};

template <class T>
struct LibraryMath : CLibrary<T> {
  HL_HOST_DEVICE static HL_INLINE T abs(T x) { return CLibrary<T>::fabs(x); }

#ifndef __CUDA_ARCH__
  // g++ would join the sine and cosine of one angle into a call that it cannot vectorise.
  HL_HOST_DEVICE static HL_INLINE T cos(T x) { return CLibrary<T>::cos(x + T{0}); }
#endif

  HL_HOST_DEVICE static HL_INLINE T rsqrt(T x) { return 1 / Math<T>::sqrt(x); }

  // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
  HL_HOST_DEVICE static HL_INLINE bool isnan(T x) { return x != x; }

  // The second choice is one instruction. Joining the two tests can leave a loop scalar under g++.
  HL_HOST_DEVICE static HL_INLINE T max(T a, T b) {
    const T other = isnan(a) ? a : b;
    return a > other ? a : other;
  }
  HL_HOST_DEVICE static HL_INLINE T min(T a, T b) {
    const T other = isnan(a) ? a : b;
    return a < other ? a : other;
  }

  HL_HOST_DEVICE static HL_INLINE T sigmoid(T x) {
    const T e = Math<T>::decay(x);
    return Math<T>::quick_divide(x < 0 ? e : T{1}, 1 + e);
  }

  HL_HOST_DEVICE static HL_INLINE T normal_cdf(T x) {
    return Math<T>::erfc(T(-0.70710678118654752) * x) / 2;
  }

  HL_HOST_DEVICE static HL_INLINE T softplus(T x) {
    return (x > 0 ? x : T{0}) + Math<T>::log1p_unit(Math<T>::decay(x));
  }

  // The steps below have a narrow domain, so a type may do them faster.

  HL_HOST_DEVICE static HL_INLINE T decay(T x) { return Math<T>::exp(-abs(x)); }

  // The same, but it may err as if x had moved by an ulp.
  HL_HOST_DEVICE static HL_INLINE T quick_decay(T x) { return Math<T>::decay(x); }

  // For a denominator from 1 to 2^126. It need not be correctly rounded.
  HL_HOST_DEVICE static HL_INLINE T quick_divide(T numerator, T denominator) {
    return numerator / denominator;
  }

  // For u in [0, 1].
  HL_HOST_DEVICE static HL_INLINE T log1p_unit(T u) { return Math<T>::log1p(u); }

  // exp(-scale * x * x), for a scale of 1 or 1/2.
  HL_HOST_DEVICE static HL_INLINE T gaussian(T x, T scale) { return Math<T>::exp(-scale * x * x); }

  // tanh(x), for a caller that already has 1 - |tanh(x)|.
  HL_HOST_DEVICE static HL_INLINE T tanh_given(T x, T /*gap*/) { return Math<T>::tanh(x); }
};

// The type that a function of A and B computes in. An integer follows a float beside it.
template <class A, class B>
using common_compute_t = stl::common_type_t<compute_t<A>, compute_t<B>>;

}  // namespace detail

template <>
struct Math<double> : detail::LibraryMath<double> {};

template <>
struct Math<long double> : detail::LibraryMath<long double> {};

template <>
struct Math<float> : detail::LibraryMath<float> {
  HL_HOST_DEVICE static HL_INLINE float log1p_unit(float u) { return detail::log1p_unit(u); }

  HL_HOST_DEVICE static HL_INLINE float tanh_given(float x, float gap) {
    const float near_zero = detail::tanh_near_zero(x);
    return abs(x) < 0.6F ? near_zero : ::copysignf(1 - gap, x);
  }

  HL_HOST_DEVICE static HL_INLINE float normal_cdf(float x) {
    const float t = quick_divide(1, 1 + 0.353553391F * detail::gaussian_reach(x, 0.5F));
    const float tail = 0.5F * detail::erfc_over_gaussian(t) * gaussian(x, 0.5F);
    return x < 0 ? tail : 1 - tail;
  }

#ifdef __CUDA_ARCH__
  // exp amplifies the rounding of the square, which a fused multiply-add recovers.
  HL_HOST_DEVICE static HL_INLINE float gaussian(float x, float scale) {
    const float a = detail::gaussian_reach(x, scale);
    const float rounded = __fmul_rn(-scale * a, a);
    const float e = ::expf(rounded);
    return ::fmaf(e, ::fmaf(-scale * a, a, -rounded), e);
  }
  HL_HOST_DEVICE static HL_INLINE float quick_decay(float x) {
    return detail::quick_exp2(abs(x), -1.44269504F);
  }
  // The hardware's reciprocal is within 1 ulp, and needs no range check here.
  HL_HOST_DEVICE static HL_INLINE float quick_divide(float numerator, float denominator) {
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(denominator));
    return numerator * reciprocal;
  }
  HL_HOST_DEVICE static HL_INLINE float rsqrt(float x) { return ::rsqrtf(x); }
#if __CUDA_ARCH__ >= 800
  HL_HOST_DEVICE static HL_INLINE float max(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
  HL_HOST_DEVICE static HL_INLINE float min(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
#else
  HL_HOST_DEVICE static HL_INLINE float exp(float x) { return detail::exp_float(x); }
  HL_HOST_DEVICE static HL_INLINE float expm1(float x) { return detail::expm1_float(x); }
  HL_HOST_DEVICE static HL_INLINE float log(float x) { return detail::log_float(x); }
  HL_HOST_DEVICE static HL_INLINE float decay(float x) { return detail::decay_float(x); }
  HL_HOST_DEVICE static HL_INLINE float quick_decay(float x) {
    return detail::quick_decay_float(x);
  }
  HL_HOST_DEVICE static HL_INLINE float gaussian(float x, float scale) {
    return detail::gaussian_float(x, scale);
  }
  HL_HOST_DEVICE static HL_INLINE float tanh(float x) { return detail::tanh_float(x); }
  HL_HOST_DEVICE static HL_INLINE float erfc(float x) { return detail::erfc_float(x); }
#endif
};

// Integers are computed in double, and 16-bit types in float.
#define HL_DEFINE(name)                                      \
  template <class T>                                         \
  HL_HOST_DEVICE HL_INLINE real_t<T> name(T x) {             \
    return Math<real_t<T>>::name(static_cast<real_t<T>>(x)); \
  }
HL_FOR_EACH_LIBM_FUNCTION(HL_DEFINE)
HL_DEFINE(rsqrt)
HL_DEFINE(sigmoid)
HL_DEFINE(softplus)
HL_DEFINE(normal_cdf)
#undef HL_DEFINE

template <class A, class B, class T = real_t<detail::common_compute_t<A, B>>>
HL_HOST_DEVICE HL_INLINE T pow(A base, B exponent) {
  return Math<T>::pow(static_cast<T>(base), static_cast<T>(exponent));
}

template <class T>
HL_HOST_DEVICE HL_INLINE compute_t<T> abs(T x) {
  if constexpr (stl::is_integral_v<T>) {
    return x < 0 ? -x : x;
  } else {
    return Math<compute_t<T>>::abs(x);
  }
}

template <class T>
HL_HOST_DEVICE HL_INLINE bool isnan(T x) {
  if constexpr (stl::is_integral_v<T>) {
    return false;
  } else {
    return Math<compute_t<T>>::isnan(x);
  }
}

/// NaN if either argument is.
template <class A, class B, class T = detail::common_compute_t<A, B>>
HL_HOST_DEVICE HL_INLINE T max(A a, B b) {
  if constexpr (stl::is_integral_v<T>) {
    return a > b ? a : b;
  } else {
    return Math<T>::max(static_cast<T>(a), static_cast<T>(b));
  }
}

/// NaN if either argument is.
template <class A, class B, class T = detail::common_compute_t<A, B>>
HL_HOST_DEVICE HL_INLINE T min(A a, B b) {
  if constexpr (stl::is_integral_v<T>) {
    return a < b ? a : b;
  } else {
    return Math<T>::min(static_cast<T>(a), static_cast<T>(b));
  }
}

template <class T, class Low, class High>
HL_HOST_DEVICE HL_INLINE auto clamp(T x, Low low, High high) {
  return hl::min(hl::max(x, low), high);
}

/// Infinity, or the largest value of an integer type. Usable in device code.
template <class T, class Limits = stl::numeric_limits<compute_t<T>>>
inline constexpr auto highest = Limits::has_infinity ? Limits::infinity() : Limits::max();

/// Minus infinity, or the smallest value of an integer type.
template <class T, class Limits = stl::numeric_limits<compute_t<T>>>
inline constexpr auto lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

}  // namespace hl
