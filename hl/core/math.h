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

template <class T>
struct LibraryMath {
#define HL_DEFINE(name)                         \
  HL_HOST_DEVICE static HL_INLINE T name(T x) { \
    if constexpr (stl::is_same_v<T, float>) {   \
      return ::name##f(x);                      \
    } else {                                    \
      return ::name(x);                         \
    }                                           \
  }
  HL_FOR_EACH_LIBM_FUNCTION(HL_DEFINE)
  HL_DEFINE(fabs)
#undef HL_DEFINE

  HL_HOST_DEVICE static HL_INLINE T abs(T x) { return fabs(x); }

  HL_HOST_DEVICE static HL_INLINE T pow(T x, T y) {
    if constexpr (stl::is_same_v<T, float>) {
      return ::powf(x, y);
    } else {
      return ::pow(x, y);
    }
  }

  HL_HOST_DEVICE static HL_INLINE T rsqrt(T x) { return 1 / sqrt(x); }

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

  HL_HOST_DEVICE static HL_INLINE T softplus(T x) {
    return (x > 0 ? x : T{0}) + Math<T>::log1p_unit(Math<T>::decay(x));
  }

  // The steps below have a narrow domain, so a type may do them faster.

  HL_HOST_DEVICE static HL_INLINE T decay(T x) { return Math<T>::exp(-abs(x)); }

  // For a denominator from 1 to 2^126. It need not be correctly rounded.
  HL_HOST_DEVICE static HL_INLINE T quick_divide(T numerator, T denominator) {
    return numerator / denominator;
  }

  // For u in [0, 1].
  HL_HOST_DEVICE static HL_INLINE T log1p_unit(T u) { return log1p(u); }
};

// The type that a function of A and B computes in. An integer follows a float beside it.
template <class A, class B>
using common_compute_t = stl::common_type_t<compute_t<A>, compute_t<B>>;

}  // namespace detail

template <>
struct Math<double> : detail::LibraryMath<double> {};

template <>
struct Math<float> : detail::LibraryMath<float> {
  HL_HOST_DEVICE static HL_INLINE float log1p_unit(float u) { return detail::log1p_unit(u); }

#ifdef __CUDA_ARCH__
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
  HL_HOST_DEVICE static HL_INLINE float decay(float x) { return detail::decay_float(x); }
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
inline constexpr compute_t<T> highest = Limits::has_infinity ? Limits::infinity() : Limits::max();

/// Minus infinity, or the smallest value of an integer type.
template <class T, class Limits = stl::numeric_limits<compute_t<T>>>
inline constexpr compute_t<T> lowest =
    Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

}  // namespace hl
