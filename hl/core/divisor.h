#pragma once

#include "hl/core/config.h"

namespace hl::detail {

/// Divides numbers below 2^31 with a multiplication and a shift.
struct Divisor {
  uint32_t value;
  uint32_t multiplier;
  uint32_t shift;

  HL_HOST_DEVICE static Divisor of(uint32_t value) {
    uint32_t shift = 0;
    while ((uint64_t{1} << shift) < value) ++shift;
    const uint64_t excess = (uint64_t{1} << shift) - value;
    return {value, static_cast<uint32_t>((excess << 32) / value + 1), shift};
  }

  HL_HOST_DEVICE uint32_t divide(uint32_t n) const {
    return (static_cast<uint32_t>((uint64_t{n} * multiplier) >> 32) + n) >> shift;
  }
};

}  // namespace hl::detail
