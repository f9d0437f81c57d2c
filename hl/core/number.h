// What hl's own number types share.
#pragma once

#include "hl/core/element.h"

#ifdef __CUDACC__
#include <cuda/std/limits>
#endif

namespace hl::detail {

template <class T>
using if_constant_t = stl::enable_if_t<stl::is_arithmetic_v<compute_t<T>>>;

/// Gives a Number that has a `value` and the four binary operators all the others. They are
/// friends, so that a constant on either side converts.
template <class Number>
struct NumberOperators {
  friend HL_HOST_DEVICE HL_INLINE constexpr Number operator+(Number a) { return a; }

#define HL_DEFINE(sign)                                                                        \
  friend HL_HOST_DEVICE HL_INLINE constexpr Number& operator sign## = (Number & a, Number b) { \
    return a = a sign b;                                                                       \
  }
  HL_DEFINE(+)
  HL_DEFINE(-)
  HL_DEFINE(*)
  HL_DEFINE(/)
#undef HL_DEFINE

  // A constant keeps its type here, so that a branch goes the way that it does for a plain float.
#define HL_DEFINE(sign)                                                              \
  friend HL_HOST_DEVICE HL_INLINE constexpr bool operator sign(Number a, Number b) { \
    return a.value sign b.value;                                                     \
  }                                                                                  \
  template <class U, class = if_constant_t<U>>                                       \
  friend HL_HOST_DEVICE HL_INLINE constexpr bool operator sign(Number a, U b) {      \
    return a.value sign b;                                                           \
  }                                                                                  \
  template <class U, class = if_constant_t<U>>                                       \
  friend HL_HOST_DEVICE HL_INLINE constexpr bool operator sign(U a, Number b) {      \
    return a sign b.value;                                                           \
  }
  HL_DEFINE(==)
  HL_DEFINE(!=)
  HL_DEFINE(<)
  HL_DEFINE(<=)
  HL_DEFINE(>)
  HL_DEFINE(>=)
#undef HL_DEFINE

 private:
  friend Number;
  NumberOperators() = default;
};

}  // namespace hl::detail

// Gives a number type the limits of `Plain`. Left to the primary template, each would be 0.
#define HL_LIMITS_IN(space, parameter, Number, Plain) \
  template <parameter>                                \
  class space::numeric_limits<Number> : public space::numeric_limits<Plain> {}
#if defined(__CUDACC_RTC__)
#define HL_LIMITS_OF(...) HL_LIMITS_IN(cuda::std, __VA_ARGS__)
#elif defined(__CUDACC__)
#define HL_LIMITS_OF(...)               \
  HL_LIMITS_IN(cuda::std, __VA_ARGS__); \
  HL_LIMITS_IN(std, __VA_ARGS__)
#else
#define HL_LIMITS_OF(...) HL_LIMITS_IN(std, __VA_ARGS__)
#endif
