// Plans the kernel that reduces each row and then maps it. Nothing here touches a device.
#pragma once

#include "hl/core/row_map_layout.h"
#include "hl/cuda/plan.h"
#include "hl/cuda/row_map_args.h"

namespace hl::gpu {

/// CUDA keeps this much of a multiprocessor's shared memory for each block.
inline constexpr int64_t kReservedSharedBytes = 1024;
inline constexpr int64_t kMostClusterBlocks = 8;

struct RowMapTraits {
  int summary_bytes;
  bool has_clusters;
};

enum class RowMapKernel { aligned_packs, packs, spans };

/// How the work is shared out. It fixes the order of additions.
struct RowSplit {
  int64_t lanes;
  int64_t threads;
  int64_t span_packs;
  int64_t chunks;
  Together together;
  int64_t slots;  // The tiles in the grid at first; blocks loop over the rest.
  int64_t lookahead_tiles;
  RowMapKernel kernel;
  bool holds_all;  // Inputs that only the store functor reads are in shared memory too.
};

/// For a matrix that is not empty, here and below. An address matters only if it misaligns an input
/// for which shared memory then has no room.
HL_API RowSplit split_rows(const detail::RowMapLayout& layout, const RowMapTraits& traits,
                           const DeviceFacts& device);

/// The threads that a multiprocessor has registers for, at the least.
int64_t resident_threads(const detail::RowMapLayout& layout, RowMapKernel kernel);

/// The tiles that can be under way at once, at the least; 0 if the split cannot run.
HL_API int64_t resident_tiles(const detail::RowMapLayout& layout, const RowSplit& split,
                              const RowMapTraits& traits, const DeviceFacts& device);

struct RowMapPlan {
  Grid grid;
  RowMapShape shape;
  // For each operand of column sums, the kernel leaves this many rows of partial ones.
  int64_t partial_rows;
  int64_t partial_row_bytes;
};

/// Fills one operand for each of the layout's.
HL_API RowMapPlan plan_row_map(const detail::RowMapLayout& layout, const RowSplit& split,
                               const RowMapTraits& traits, const DeviceFacts& device,
                               RowMapOperand* operands);

}  // namespace hl::gpu
