// The numbers in the OpenCL engines. Those for a core, whose group is one item, were measured with
// PoCL 3.1 on an AMD Zen 3. Those for a GPU follow the CUDA engines', and are not measured.
#pragma once

#include "hl/core/config.h"

namespace hl::opencl::tuning {

/// The elements that a core takes at a time.
inline constexpr int kCoreApplyLanes = 64;
inline constexpr int kCoreRowLanes = 32;
inline constexpr int kCoreTileColumns = 1024;
/// Less work than this is not worth waking another core for.
inline constexpr int64_t kCoreElements = 32768;

/// The bytes of each operand that a GPU's item has in flight, and the most values of an aggregate.
inline constexpr int kItemApplyBytes = 16;
inline constexpr int kItemReduceLanes = 8;
/// The values of a row that an item adds, on a full device and on one with room.
inline constexpr int64_t kItemRowValues = 16;
inline constexpr int64_t kIdleItemRowValues = 4;
inline constexpr int64_t kGroupTileColumns = 64;
/// The reduced axis is split until there are this many groups for each compute unit.
inline constexpr int64_t kGroupsAUnit = 16;

}  // namespace hl::opencl::tuning
