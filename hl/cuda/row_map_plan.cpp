// Turns a split of the rows into a kernel's arguments, and lays out its shared memory.

#include "hl/cuda/row_map_plan.h"

#include <algorithm>

#include "hl/cuda/alignment.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::round_up;
using detail::RowMapLayout;
using detail::RowUse;

int64_t width_of(const RowMapLayout& layout) { return kPackBytes / layout.element_size(); }

int64_t team_of(const RowSplit& split) { return std::min<int64_t>(split.lanes, kWarpThreads); }

int64_t piece_packs(const RowSplit& split) {
  return split.lanes / team_of(split) * split.span_packs;
}

int64_t parts_of(const RowMapLayout& layout, const RowSplit& split) {
  return ceil_div(layout.cols, width_of(layout) * piece_packs(split) * split.chunks);
}

// A quarter of a warp uses shared memory at a time, and its teams must not meet in a bank.
int64_t pitch_for(int64_t packs, int64_t team) {
  return (team >= 8 ? packs : (ceil_div(packs, team) | 1) * team) * kPackBytes;
}

// Lays out a block's shared memory for the operands, whose routes are set, and returns its size.
int64_t share_out_memory(const RowMapLayout& layout, const RowSplit& split,
                         const RowMapTraits& traits, RowMapOperand* operands) {
  const int64_t team = team_of(split);
  const int64_t states = team == kWarpThreads ? kExchangeArrays * split.threads / kWarpThreads : 0;
  int64_t bytes = round_up(states * traits.summary_bytes, kPackBytes);
  const auto give = [&](RowMapOperand& operand, int64_t pitch, int64_t pitches) {
    operand.shared = narrow(bytes);
    operand.pitch = narrow(pitch);
    bytes += pitches * pitch;
  };
  int reusable = layout.count;
  for (int i = layout.count - 1; i >= 0; --i) {
    RowMapOperand& operand = operands[i];
    if (layout.uses[i] == RowUse::column_sums) {
      give(operand,
           pitch_for(split.span_packs * layout.compute_size() / layout.element_size(), team),
           split.threads / team);
    } else if (layout.uses[i] == RowUse::input && split.kernel == RowMapKernel::spans &&
               (i < layout.loaded_end || split.holds_all || operand.route != Route::aligned)) {
      // A spare pack comes first, so that an output can take the place of what has been read.
      give(operand, pitch_for(split.span_packs + 1, team),
           (operand.row_step == 0 ? split.lanes : split.threads) / team);
      if (operand.row_step != 0 || layout.rows == 1) reusable = i;
    } else if (operand.route == Route::staged_warp) {
      give(operand, (kWarpThreads / team * split.span_packs + 1) * kPackBytes,
           split.threads / kWarpThreads);
    } else if (operand.route == Route::staged_rows && reusable < layout.count &&
               (operands[reusable].row_step != 0 || split.threads == split.lanes)) {
      operand.shared = operands[reusable].shared;
      operand.pitch = operands[std::exchange(reusable, layout.count)].pitch;
    } else if (operand.route == Route::staged_rows) {
      give(operand, pitch_for(split.span_packs + 1, team), split.threads / team);
    }
  }
  return bytes;
}

Route route_for(const RowMapLayout& layout, const RowSplit& split, int index, bool may_stage) {
  const detail::ApplyOperand& operand = layout.operands[index];
  if (layout.uses[index] == RowUse::column_sums) return Route::aligned;
  if (!is_per_element(layout.uses[index]) || operand.col_step == 0) return Route::repeated;
  if (rows_aligned(operand.data, operand.row_step * operand.element_size, layout.rows,
                   kPackBytes)) {
    return Route::aligned;
  }
  if (layout.uses[index] == RowUse::input) {
    const bool by_warps = split.kernel == RowMapKernel::spans && split.lanes >= kWarpThreads;
    return by_warps ? Route::by_words : Route::unaligned;
  }
  if (!may_stage) return Route::unaligned;
  return split.lanes < kWarpThreads && operand.row_step == layout.cols ? Route::staged_warp
                                                                       : Route::staged_rows;
}

int64_t describe_operands(const RowMapLayout& layout, const RowSplit& split,
                          const RowMapTraits& traits, bool may_stage, RowMapOperand* operands) {
  for (int i = 0; i < layout.count; ++i) {
    const detail::ApplyOperand& operand = layout.operands[i];
    const int64_t size = operand.element_size;
    const int64_t elements = (layout.rows - 1) * operand.row_step + layout.cols;
    const int64_t row_step = operand.row_step * size;
    const auto begin = reinterpret_cast<uintptr_t>(operand.data);
    const Route route = route_for(layout, split, i, may_stage);
    // A warp prefetches all its rows as one run, gaps and all.
    const bool dense = split.lanes >= kWarpThreads || operand.row_step <= 2 * layout.cols;
    operands[i] = {{operand.data, row_step, (begin + kPackBytes - 1) & -kPackBytes,
                    ((begin + elements * size) & -kPackBytes) - kPackBytes},
                   split.slots * (split.threads / split.lanes) * row_step,
                   0,
                   0,
                   route,
                   static_cast<char>(size),
                   dense && route != Route::repeated && (row_step != 0 || layout.rows == 1)};
  }
  return share_out_memory(layout, split, traits, operands);
}

int64_t resident_blocks(const RowMapLayout& layout, const RowSplit& split, int64_t shared_bytes,
                        const DeviceFacts& device) {
  const int64_t threads = resident_threads(layout, split.kernel);
  const int64_t by_memory = (device.shared_bytes_per_block + kReservedSharedBytes) /
                            (round_up(shared_bytes, 256) + kReservedSharedBytes);
  return device.multiprocessors * std::min(by_memory, threads / split.threads);
}

}  // namespace

int64_t resident_threads(const RowMapLayout& layout, RowMapKernel kernel) {
  const bool has_sums = layout.how_many(RowUse::column_sums) > 0;
  if (kernel == RowMapKernel::spans) return span_threads(has_sums);
  return int64_t{pack_threads(has_sums)} * pack_blocks(has_sums, layout.count);
}

int64_t resident_tiles(const RowMapLayout& layout, const RowSplit& split,
                       const RowMapTraits& traits, const DeviceFacts& device) {
  RowMapOperand operands[detail::kMaxOperands];
  const int64_t shared_bytes = describe_operands(layout, split, traits, false, operands);
  return resident_blocks(layout, split, shared_bytes, device) / parts_of(layout, split);
}

RowMapPlan plan_row_map(const RowMapLayout& layout, const RowSplit& split,
                        const RowMapTraits& traits, const DeviceFacts& device,
                        RowMapOperand* operands) {
  RowMapPlan plan{};
  RowMapShape& shape = plan.shape;
  const int64_t width = width_of(layout);
  shape.rows = narrow(layout.rows);
  shape.cols = narrow(layout.cols);
  shape.log_lanes = __builtin_ctzll(split.lanes);
  shape.tile_rows = narrow(split.threads / split.lanes);
  shape.slot_rows = narrow(split.slots * shape.tile_rows);
  shape.lookahead = narrow(split.lookahead_tiles * shape.tile_rows);
  shape.log_team = __builtin_ctzll(team_of(split));
  shape.span_cols = narrow(split.span_packs * width);
  shape.piece_cols = narrow(piece_packs(split) * width);
  shape.pieces = narrow(ceil_div(layout.cols, shape.piece_cols));
  shape.chunks = narrow(split.chunks);
  shape.ignored_label = layout.ignored_label;

  // A split leaves room to stage an output only if the shape misaligns it.
  const int64_t parts = parts_of(layout, split);
  const int64_t blocks = split.slots * parts;
  shape.together = parts > 1 ? split.together : Together::block;
  int64_t shared_bytes = describe_operands(layout, split, traits, true, operands);
  if (resident_blocks(layout, split, shared_bytes, device) <
      (split.together == Together::grid ? blocks : 1)) {
    shared_bytes = describe_operands(layout, split, traits, false, operands);
  }
  shape.prefetching_slots = narrow(resident_blocks(layout, split, shared_bytes, device) / parts);
  plan.grid = {narrow(parts), narrow(split.slots), narrow(split.threads), narrow(shared_bytes),
               shape.together};
  if (split.kernel != RowMapKernel::spans) std::swap(plan.grid.blocks, plan.grid.parts);
  plan.partial_rows = split.slots;
  plan.partial_row_bytes = round_up(layout.cols, width) * layout.compute_size();
  for (int i = 0; i < layout.count; ++i) {
    if (layout.uses[i] == RowUse::column_sums) operands[i].row_step = plan.partial_row_bytes;
  }
  return plan;
}

}  // namespace hl::gpu
