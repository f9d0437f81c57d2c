// The benchmark's activations, written as a user would write them.
#pragma once

#include "hl_base.h"

namespace hl::bench {

struct Gelu {
  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T x) const {
    out = T(0.5) * x * hl::erfc(T(-0.70710678118654752) * x);
  }
};

struct Mish {
  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T x) const {
    out = x * hl::tanh(hl::softplus(x));
  }
};

/// y * mish(x) + x / 2
struct Custom {
  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T x, T y) const {
    Mish{}(out, x);
    out = y * out + T(0.5) * x;
  }
};

}  // namespace hl::bench
