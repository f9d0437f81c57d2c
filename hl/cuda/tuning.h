// Every number in the GPU engines that was chosen by measurement: on an NVIDIA H200, CUDA 13.0.
#pragma once

#include "hl/core/config.h"

#ifndef T_RL
#define T_RL 4
#endif
#ifndef T_RS
#define T_RS 2
#endif
#ifndef T_MB
#define T_MB 4
#endif

namespace hl::gpu::tuning {

/// The packs that a thread of a reduction has in flight, over all inputs, and the blocks that must
/// fit a multiprocessor at once, which caps their registers.
struct Occupancy {
  int loads;
  int blocks;
};

inline constexpr Occupancy kShortRows{T_RS, 6};
inline constexpr Occupancy kLongRows{T_RL, T_MB};

HL_HOST_DEVICE constexpr Occupancy columns(bool aligned) {
  return aligned ? Occupancy{4, 4} : Occupancy{8, 2};
}

}  // namespace hl::gpu::tuning
