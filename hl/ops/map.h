// Maps: functions of one or two values. An aggregate runs one on each element, and the ready-made
// apply functors are built from them, so each formula stands here alone.
#pragma once

#include "hl/core/math.h"

#define HL_UNARY_MAP(name, formula)             \
  struct name {                                 \
    template <class T>                          \
    HL_HOST_DEVICE auto operator()(T x) const { \
      return formula;                           \
    }                                           \
  }

#define HL_BINARY_MAP(name, formula)                 \
  struct name {                                      \
    template <class T, class U>                      \
    HL_HOST_DEVICE auto operator()(T x, U y) const { \
      return formula;                                \
    }                                                \
  }

namespace hl::map {

HL_UNARY_MAP(identity, x);
HL_UNARY_MAP(negate, -x);
HL_UNARY_MAP(square, (x * x));
HL_UNARY_MAP(abs, hl::abs(x));
HL_UNARY_MAP(sign, x > 0 ? T{1} : (x < 0 ? T{-1} : x));
HL_UNARY_MAP(reciprocal, real_t<T>{1} / x);
HL_UNARY_MAP(sqrt, hl::sqrt(x));
HL_UNARY_MAP(rsqrt, hl::rsqrt(x));
HL_UNARY_MAP(exp, hl::exp(x));
HL_UNARY_MAP(log, hl::log(x));
HL_UNARY_MAP(tanh, hl::tanh(x));
HL_UNARY_MAP(sigmoid, hl::sigmoid(x));
HL_UNARY_MAP(softplus, hl::softplus(x));
HL_UNARY_MAP(relu, x <= 0 ? T{0} : x);

HL_BINARY_MAP(add, x + y);
HL_BINARY_MAP(subtract, x - y);
HL_BINARY_MAP(multiply, (x * y));
HL_BINARY_MAP(divide, x / y);
HL_BINARY_MAP(max, hl::max(x, y));
HL_BINARY_MAP(min, hl::min(x, y));
HL_BINARY_MAP(pow, hl::pow(x, y));
HL_BINARY_MAP(squared_diff, (x - y) * (x - y));
HL_BINARY_MAP(abs_diff, hl::abs(x - y));

}  // namespace hl::map

#undef HL_UNARY_MAP
#undef HL_BINARY_MAP
