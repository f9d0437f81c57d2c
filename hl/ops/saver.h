// Savers: how an aggregate's result is combined with what the destination held.
#pragma once

#include "hl/ops/elementwise.h"

namespace hl::saver {

struct assign {
  template <class T>
  HL_HOST_DEVICE T operator()(const T& /*old*/, const T& result) const {
    return result;
  }
};

using add = map::add;

/// old_factor * old + new_factor * result. With old_factor = 0, the old value does not matter.
struct scale {
  double old_factor;
  double new_factor;

  HL_HOST_DEVICE bool ignores_old() const { return old_factor == 0; }

  template <class T>
  HL_HOST_DEVICE T operator()(T old, T result) const {
    binary::axpby{new_factor, old_factor}(old, result);
    return old;
  }
};

}  // namespace hl::saver
