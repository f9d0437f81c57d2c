// Every number in the GPU engines that was chosen by measurement: on an H100 80GB HBM3, CUDA 13.0.
// They affect speed only.
#pragma once

#include "hl/core/config.h"

#ifndef T_AA
#define T_AA 1
#endif
#ifndef T_AG
#define T_AG 2
#endif
#ifndef T_RL
#define T_RL 4
#endif
#ifndef T_RS
#define T_RS 4
#endif
#ifndef T_C
#define T_C 4
#endif

namespace hl::gpu::tuning {

// Packs that a thread loads from each operand before it computes.
inline constexpr int kAlignedApplyPacks = T_AA;
inline constexpr int kGeneralApplyPacks = T_AG;
inline constexpr int kLongRowPacks = T_RL;
inline constexpr int kShortRowsAtOnce = T_RS;
inline constexpr int kColumnRowsAtOnce = T_C;

}  // namespace hl::gpu::tuning
