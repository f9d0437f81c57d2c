// Chooses a kernel and its grid from shape, stride, alignment and device facts. Nothing here
// touches a device.
#pragma once

#include "hl/core/bias_layout.h"
#include "hl/core/piece.h"
#include "hl/cuda/kernel_args.h"
#include "hl/runtime/gpu_device.h"

namespace hl::gpu {

using detail::Piece;

inline constexpr int64_t kMaxGridParts = 65535;

struct Grid {
  uint32_t blocks;
  uint32_t parts;
  uint32_t threads;
  uint32_t shared_bytes = 0;
  Together together = Together::block;  // A cluster is `blocks` wide.
};

struct ApplyPlan {
  Grid grid;
  Tiling tiling;
  ApplyShape shape;
};

/// `width` is the elements in a pack. Fills one source for each operand, without guards.
HL_API ApplyPlan plan_apply(const detail::ApplyLayout& layout, const Piece& piece, int width,
                            const DeviceFacts& device, ApplySource* sources);

struct ReduceTraits {
  int width;  // Elements in a pack.
  int state_bytes;
};

enum class RowKernel { tiny_rows, short_rows, aligned, general };

struct RowPlan {
  Grid grid;
  RowKernel kernel;
  RowArgs args;
};

HL_API RowPlan plan_row_reduce(const detail::ReduceLayout& layout, const ReduceTraits& traits,
                               const DeviceFacts& device);

struct ColumnPlan {
  Grid grid;
  bool aligned;
  ColumnArgs args;
};

HL_API ColumnPlan plan_column_reduce(const detail::ReduceLayout& layout, const ReduceTraits& traits,
                                     const DeviceFacts& device);

struct BiasPlan {
  Grid grid;
  bool by_packs;  // Else a thread takes one column.
  BiasArgs args;
};

HL_API BiasPlan plan_bias_backward(const detail::BiasLayout& layout, const ReduceTraits& traits,
                                   const DeviceFacts& device);

struct WholePlan {
  Grid grid;
  WholeArgs args;
};

/// For a matrix that is not empty.
HL_API WholePlan plan_whole_reduce(const detail::ReduceLayout& layout, const ReduceTraits& traits,
                                   const DeviceFacts& device);

}  // namespace hl::gpu
