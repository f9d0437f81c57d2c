#pragma once

#include <hl_activation.h>

struct Serf {
  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    return x * hl::erf(hl::softplus(x));
  }
};
