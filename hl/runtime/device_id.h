#pragma once

#include "hl/core/error.h"
#include "hl/core/view.h"

namespace hl::detail {

struct DeviceId {
  Place place = Place::cpu;
  int index = 0;  // Among the devices of its kind.

  /// As hl_context_create() takes it.
  std::string name() const {
    return place == Place::cpu ? "cpu" : text(place == Place::gpu ? "cuda:" : "opencl:", index);
  }

  bool operator==(const DeviceId& other) const {
    return place == other.place && index == other.index;
  }
  bool operator!=(const DeviceId& other) const { return !(*this == other); }
};

}  // namespace hl::detail
