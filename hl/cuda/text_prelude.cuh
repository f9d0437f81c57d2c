// What NVRTC compiles ahead of a functor from text: the macros that hl/ops/text_source.h asks for,
// and the functor's shape as the engines' kernels take it.
#pragma once

#include "hl/core/math.h"
#include "hl/ops/reduction.h"

#define HL_FUNCTION __device__ __forceinline__
#define HL_CONSTANT constexpr
#define HL_BIND(type, name, pointer) type& name = *(pointer);
#define HL_DONE
#define HL_KEEP(name, pointer)

// The name finds hl's function where there is one, else CUDA's.
#define HL_UNARY(f)                      \
  template <class A>                     \
  HL_FUNCTION real_t<A> hl_##f(A x) {    \
    return f(static_cast<real_t<A>>(x)); \
  }
#define HL_BINARY(f)                                                      \
  template <class A, class B, class R = real_t<stl::common_type_t<A, B>>> \
  HL_FUNCTION R hl_##f(A a, B b) {                                        \
    return f(static_cast<R>(a), static_cast<R>(b));                       \
  }

// NVRTC has no C library. OpenCL has all of these.
#ifdef __CUDACC_RTC__
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define FLT_EPSILON 0x1p-23F
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define M_E 2.718281828459045
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_LOG10E 0.4342944819032518
#define M_LOG2E 1.4426950408889634
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#endif

namespace hl::user {

using uint = uint32_t;
using ulong = uint64_t;

#define HL_FORWARD(f)               \
  template <class... A>             \
  HL_FUNCTION auto hl_##f(A... x) { \
    return hl::f(x...);             \
  }
HL_FORWARD(abs)
HL_FORWARD(min)
HL_FORWARD(max)
HL_FORWARD(clamp)
HL_FORWARD(isnan)
HL_FORWARD(sigmoid)
HL_FORWARD(softplus)
HL_FORWARD(normal_cdf)
#undef HL_FORWARD

template <class A>
HL_FUNCTION bool hl_isinf(A x) {
  return hl::abs(static_cast<real_t<A>>(x)) == INFINITY;
}

template <class A>
HL_FUNCTION bool hl_isfinite(A x) {
  return hl::abs(static_cast<real_t<A>>(x)) < INFINITY;
}

template <class A, class B, class C, class R = real_t<decltype(A{} * B{} + C{})>>
HL_FUNCTION R hl_fma(A a, B b, C c) {
  return ::fma(static_cast<R>(a), static_cast<R>(b), static_cast<R>(c));
}

/// The map that hands an aggregate its inputs as they are. With one, b repeats a.
template <class Value>
struct Inputs {
  Value a;
  Value b;

  struct Take {
    HL_FUNCTION Inputs operator()(Value x) const { return {x, x}; }
    HL_FUNCTION Inputs operator()(Value x, Value y) const { return {x, y}; }
  };
};

struct NoSaver {
  template <class Value>
  HL_FUNCTION Value operator()(Value old, Value /*result*/) const {
    return old;
  }
};

/// Agg starts with the scalars, and its `finish` text does a saver's work too.
template <class Agg, class Dst, class Element, int InputCount>
struct TextReduction : detail::Reduction<Agg, typename Inputs<compute_t<Element>>::Take, NoSaver,
                                         Dst, Element, InputCount> {
  template <class State>
  HL_FUNCTION compute_t<Dst> save(compute_t<Dst> old, State state, int count) {
    this->agg.save(old, state, count);
    return old;
  }
};

}  // namespace hl::user
