// The benchmark's functor that no library has, written as a user would write it.
#pragma once

#include "hl_base.h"

namespace hl::bench {

/// y * mish(x) + x / 2
struct Custom {
  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T x, T y) const {
    out = y * (x * hl::tanh(hl::softplus(x))) + T(0.5) * x;
  }
};

}  // namespace hl::bench
