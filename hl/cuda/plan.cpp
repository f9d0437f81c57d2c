#include "hl/cuda/plan.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "hl/cuda/tuning.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::round_up;

#define KNOB(name, value) (getenv(#name) ? atol(getenv(#name)) : (value))

constexpr int64_t kMaxGridParts = 65535;

uint32_t narrow(int64_t value) { return static_cast<uint32_t>(value); }

// `size` is a power of two, here and below.
int64_t remainder(const void* address, int64_t size) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address)) & (size - 1);
}

Source source_of(const char* data, int64_t row_step, int64_t rows, int64_t row_bytes,
                 int64_t pack_bytes) {
  const char* end = data + std::max<int64_t>(rows - 1, 0) * row_step + row_bytes;
  return {const_cast<char*>(data), row_step, data + (-remainder(data, pack_bytes) & (pack_bytes - 1)),
          end - remainder(end, pack_bytes)};
}

bool rows_aligned(const Source& source, int64_t rows, int64_t pack_bytes) {
  return remainder(source.data, pack_bytes) == 0 &&
         (rows == 1 || (source.row_step & (pack_bytes - 1)) == 0);
}

int64_t resident_threads(const DeviceFacts& device) {
  return int64_t{device.multiprocessors} * device.threads_per_multiprocessor;
}

// Reads `fold` rows as one. Returns whether every pack is whole and aligned.
bool describe_reduce(const detail::ReduceLayout& layout, int width, int64_t fold, ReduceArgs& args) {
  args.rows = narrow(ceil_div(layout.rows, fold));
  args.cols = narrow(layout.cols * fold);
  args.dst = layout.dst;
  args.dst_step = layout.dst_step;
  const int64_t size = layout.element_size;
  bool aligned = args.cols % width == 0 && layout.rows % fold == 0;
  for (int i = 0; i < layout.count; ++i) {
    const detail::ReduceInput& input = layout.inputs[i];
    Source& source = args.sources[i];
    source = source_of(input.data, input.ld * size, layout.rows, layout.cols * size, width * size);
    source.row_step *= fold;
    aligned = aligned && rows_aligned(source, args.rows, width * size);
  }
  return aligned;
}

// Cuts `length` into about `wanted` parts, each a multiple of `step`, as far as the workspace
// holds `part_bytes` of states for each.
void split(int64_t length, int64_t step, int64_t wanted, int64_t part_bytes, Grid& grid,
           ReduceArgs& args) {
  const int64_t most =
      grid.blocks > kMaxTickets ? 1 : std::min(kPartialsBytes / part_bytes, kMaxGridParts);
  const int64_t parts = std::max<int64_t>(std::min(wanted, most), 1);
  length = std::max<int64_t>(length, 1);
  args.part_length = narrow(round_up(ceil_div(length, parts), step));
  grid.parts = narrow(ceil_div(length, args.part_length));
}

}  // namespace

Piece next_piece(const detail::ApplyLayout& layout, const Piece& done) {
  Piece next{done.row, done.col + done.cols, 1, 0};
  if (next.col == layout.cols) next = {done.row + done.rows, 0, 1, 0};
  next.cols = std::min(layout.cols - next.col, kMaxLaunchElements);
  if (next.cols == layout.cols) next.rows = kMaxLaunchElements / layout.cols;
  next.rows = std::min(next.rows, layout.rows - next.row);
  return next;
}

ApplyPlan plan_apply(const detail::ApplyLayout& layout, const Piece& piece, int width,
                     const DeviceFacts& device, ApplySource* sources) {
  ApplyPlan plan{};
  plan.aligned = piece.cols % width == 0;
  for (int i = 0; i < layout.count; ++i) {
    const detail::ApplyOperand& operand = layout.operands[i];
    const int64_t size = operand.element_size;
    const int64_t row_bytes = operand.col_step != 0 ? piece.cols * size : size;
    sources[i] = {source_of(operand.at(piece.row, piece.col), operand.row_step * size, piece.rows,
                            row_bytes, width * size),
                  operand.col_step * operand.element_size, layout.packed(operand), 0};
    plan.aligned = plan.aligned && operand.col_step == 1 && !operand.guarded &&
                   rows_aligned(sources[i], piece.rows, width * size);
  }

  const detail::ApplyOperand& primary = layout.operands[layout.primary];
  const int64_t size = primary.element_size;
  ApplyShape& shape = plan.shape;
  shape.cols = narrow(piece.cols);
  shape.elements = narrow(piece.rows * piece.cols);
  shape.by_row = !plan.aligned && !layout.packed(primary) && piece.cols >= width;
  shape.lead = narrow(remainder(sources[layout.primary].data, width * size) / size);
  shape.lead_step = narrow(primary.row_step % width);
  if (shape.by_row) {
    const int64_t most_lead = shape.lead_step == 0 ? shape.lead : width - 1;
    shape.divisor = Divisor::of(narrow(ceil_div(piece.cols + most_lead, width)));
    shape.packs = narrow(piece.rows * shape.divisor.value);
  } else {
    shape.divisor = Divisor::of(shape.cols);
    shape.packs = narrow(ceil_div(shape.elements + shape.lead, width));
  }

  const int64_t threads =
      ceil_div(shape.packs, plan.aligned ? tuning::kAlignedApplyPacks : tuning::kGeneralApplyPacks);
  // Smaller blocks spread a small matrix over more multiprocessors.
  const int64_t block = threads < resident_threads(device) / KNOB(A_SMALLDIV, 4) ? KNOB(A_SMALL, 128) : KNOB(A_BLOCK, kBlockThreads);
  plan.grid = {narrow(ceil_div(threads, block)), 1, narrow(block)};
  return plan;
}

RowPlan plan_row_reduce(const detail::ReduceLayout& layout, const ReduceTraits& traits,
                        const DeviceFacts& device) {
  RowPlan plan{};
  RowArgs& args = plan.args;
  const bool aligned = describe_reduce(layout, traits.width, 1, args);
  const int64_t packs = ceil_div(layout.cols, traits.width);
  if (packs <= KNOB(R_SHORT, 2)) {
    plan.kernel = RowKernel::short_rows;
    while ((1 << args.log_lanes) < packs) ++args.log_lanes;
    const int64_t block_rows = int64_t{kBlockThreads >> args.log_lanes} * tuning::kShortRowsAtOnce;
    plan.grid = {narrow(ceil_div(layout.rows, block_rows)), 1, kBlockThreads};
    args.part_length = args.cols;
    return plan;
  }

  plan.kernel = aligned ? RowKernel::aligned : RowKernel::general;
  // A row gets more threads while each still has several rounds of loads to make, or while the
  // device would otherwise stand part idle.
  const int64_t rounds_wanted = KNOB(R_ROUNDS, 2);
  int64_t lanes = 1;
  for (; lanes < kBlockThreads; lanes *= 2, ++args.log_lanes) {
    const bool idle = layout.rows * lanes < resident_threads(device) / KNOB(R_IDLE, 4) && lanes < packs;
    const int64_t rounds = lanes < KNOB(R_MINLANES, 8) ? 1 : rounds_wanted;
    if (!idle && lanes * tuning::kLongRowPacks * rounds >= packs) break;
  }
  plan.grid = {narrow(ceil_div(layout.rows, kBlockThreads / lanes)), 1, kBlockThreads};

  const int64_t round_length = lanes * tuning::kLongRowPacks * traits.width;
  const int64_t rounds = ceil_div(layout.cols, round_length);
  int64_t parts = 1;
  if (lanes == kBlockThreads) {
    const int64_t to_fill = device.multiprocessors * KNOB(R_BLOCKS, 8) / layout.rows;
    parts = std::max(std::min(to_fill, rounds / KNOB(R_MINROUNDS, 2)), ceil_div(rounds, KNOB(R_MAXROUNDS, 64)));
  }
  split(layout.cols, round_length, parts, layout.rows * traits.state_bytes, plan.grid, args);
  return plan;
}

ColumnPlan plan_column_reduce(const detail::ReduceLayout& layout, const ReduceTraits& traits,
                              const DeviceFacts& device) {
  ColumnPlan plan{};
  ColumnArgs& args = plan.args;
  const int64_t width = traits.width;
  const int64_t whole_packs = width / std::gcd(layout.cols, width);
  const bool foldable = layout.packed() && layout.rows >= KNOB(C_FOLDROWS, 1024) &&
                        layout.cols * whole_packs <= KNOB(C_FOLD, 64) * width;
  const int64_t fold = foldable ? whole_packs : 1;
  plan.aligned = describe_reduce(layout, traits.width, fold, args);
  const int64_t rows = args.rows;
  args.fold = narrow(fold);
  args.last_row_cols = narrow((layout.rows - (rows - 1) * fold) * layout.cols);
  args.true_rows = narrow(layout.rows);
  args.true_cols = Divisor::of(narrow(layout.cols));

  // A tile is as narrow as memory serves well, so that few states are left to merge across blocks,
  // but wide enough that each thread has rows to add.
  const int64_t packs = ceil_div(args.cols, width);
  int64_t tile_packs = packs;
  if (fold == 1) {
    const int64_t lanes = std::max<int64_t>(rows / (tuning::kColumnRowsAtOnce * KNOB(C_MINROUNDS, 2)), 1);
    int64_t widest = plan.aligned ? KNOB(C_TILE, 16) : KNOB(C_TILEG, 32);
    if (rows * packs <= resident_threads(device) * KNOB(C_SMALL, 2)) widest = KNOB(C_TILES, 2);
    while (widest < kBlockThreads && widest * lanes < kBlockThreads) widest *= 2;
    tile_packs = std::min(packs, widest);
    if (packs < 2 * widest && packs <= kBlockThreads && widest > 4) tile_packs = packs;
  }
  args.tile_packs = Divisor::of(narrow(tile_packs));
  args.row_lanes = narrow(std::clamp<int64_t>(rows, 1, kBlockThreads / tile_packs));
  const int64_t tiles = ceil_div(packs, tile_packs);
  plan.grid = {narrow(tiles), 1, kBlockThreads};

  const int64_t round_length = int64_t{args.row_lanes} * tuning::kColumnRowsAtOnce;
  const int64_t rounds = ceil_div(rows, round_length);
  const int64_t to_fill = device.multiprocessors * KNOB(C_BLOCKS, 8) / tiles;
  const int64_t parts = std::max(std::min(to_fill, rounds / KNOB(C_SPLITROUNDS, 4)), ceil_div(rounds, KNOB(C_MAXROUNDS, 256)));
  split(rows, round_length, parts, tiles * tile_packs * width / fold * traits.state_bytes, plan.grid,
        args);
  return plan;
}

}  // namespace hl::gpu
