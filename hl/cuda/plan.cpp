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

bool rows_aligned(const char* data, int64_t row_step, int64_t rows, int64_t pack_bytes) {
  return remainder(data, pack_bytes) == 0 && (rows == 1 || (row_step & (pack_bytes - 1)) == 0);
}

// An end of the operand that is aligned sets no limit.
ReduceSource source_of(const char* data, int64_t row_step, int64_t bytes, int64_t pack_bytes) {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  const int64_t overhang = remainder(data + bytes, pack_bytes);
  return {data, row_step, begin + (-remainder(data, pack_bytes) & (pack_bytes - 1)),
          overhang == 0 ? UINTPTR_MAX : begin + bytes - overhang - pack_bytes};
}

int64_t resident_threads(const DeviceFacts& device) {
  return int64_t{device.multiprocessors} * device.threads_per_multiprocessor;
}

// Reads `fold` rows as one. Returns whether every row starts aligned.
bool describe_reduce(const detail::ReduceLayout& layout, int width, int64_t fold, ReduceArgs& args) {
  args.rows = narrow(ceil_div(layout.rows, fold));
  args.cols = narrow(layout.cols * fold);
  args.dst = layout.dst;
  args.dst_step = layout.dst_step;
  const int64_t size = layout.element_size;
  bool aligned = true;
  for (int i = 0; i < layout.count; ++i) {
    const detail::ReduceInput& input = layout.inputs[i];
    const int64_t elements = std::max<int64_t>(layout.rows - 1, 0) * input.ld + layout.cols;
    args.sources[i] = source_of(input.data, input.ld * fold * size, elements * size, width * size);
    aligned = aligned && rows_aligned(input.data, args.sources[i].row_step, args.rows, width * size);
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
  const auto lead_of = [&](const detail::ApplyOperand& operand) {
    return remainder(operand.at(piece.row, piece.col), int64_t{width} * operand.element_size) /
           operand.element_size;
  };
  ApplyPlan plan{};
  plan.aligned = piece.cols % width == 0;
  bool far_rows = false;
  int64_t broadcast_row_bytes = 0;
  for (const detail::ApplyOperand& operand : layout) {
    const int64_t size = operand.element_size;
    plan.aligned = plan.aligned && operand.col_step == 1 && !operand.guarded && piece.rows * operand.row_step <= INT32_MAX &&
                   rows_aligned(operand.at(piece.row, piece.col), operand.row_step * size, piece.rows, width * size);
    far_rows = far_rows || operand.row_step > INT32_MAX / (2 * width);
    if (operand.row_step == 0) broadcast_row_bytes += piece.cols * operand.col_step * size;
  }

  const detail::ApplyOperand& primary = layout.operands[layout.primary];
  ApplyShape& shape = plan.shape;
  shape.cols = narrow(piece.cols);
  shape.elements = narrow(piece.rows * piece.cols);
  shape.by_row = !plan.aligned && (far_rows || (!layout.packed(primary) && piece.cols >= width));
  shape.lead = narrow(lead_of(primary));
  shape.lead_step = narrow(primary.row_step % width);
  shape.wrap_period = narrow(std::min<int64_t>(piece.cols, width));
  shape.wrap_rate = 0xffff / shape.wrap_period + 1;
  if (shape.by_row) {
    const int64_t most_lead = shape.lead_step == 0 ? shape.lead : width - 1;
    shape.divisor = Divisor::of(narrow(ceil_div(piece.cols + most_lead, width)));
    shape.packs = narrow(piece.rows * shape.divisor.value);
  } else {
    shape.divisor = Divisor::of(shape.cols);
    shape.packs = narrow(ceil_div(shape.elements + shape.lead, width));
  }

  const int64_t wave = resident_threads(device) * KNOB(AHEAD, 8) / 8 * width;
  const int64_t rows_ahead = wave / piece.cols;
  shape.first_wave_packs = narrow(resident_threads(device));
  shape.leading_packs = narrow(std::max<int64_t>(shape.packs - 2 * wave / width, 0) );
  int streams = 0;
  for (int i = 0; i < layout.count; ++i) {
    const detail::ApplyOperand& operand = layout.operands[i];
    const bool broadcast = operand.col_step == 0 || (operand.row_step == 0 && layout.rows > 1);
    const int64_t ahead = (rows_ahead > 0 ? rows_ahead * operand.row_step : wave) * operand.element_size;
    streams += !broadcast && operand.role != detail::Role::output;
    // Packs that run over the ends of rows suit only a packed operand.
    const bool in_step =
        shape.by_row ? operand.row_step % width == shape.lead_step
                     : layout.packed(operand) || (shape.lead == 0 && piece.cols % width == 0 &&
                                                  operand.row_step % width == 0);
    sources[i] = {operand.at(piece.row, piece.col),
                  operand.row_step,
                  operand.col_step,
                  static_cast<int32_t>(operand.row_step - piece.cols * operand.col_step),
                  broadcast || ahead > INT32_MAX ? 0 : narrow(ahead),
                  operand.col_step == 1 && in_step && lead_of(operand) == shape.lead,
                  0};
  }

  if (streams > 1) shape.leading_packs = 0;
  // A small matrix is spread thin, over more multiprocessors.
  const bool small = shape.packs < resident_threads(device) / KNOB(A_SMALLDIV, 4);
  const int64_t threads = small ? KNOB(A_SMALL, 128) : kBlockThreads;
  const int64_t blocks = ceil_div(shape.packs, threads);
  plan.grid = {narrow(blocks), 1, narrow(threads)};
  // A broadcast row too long to stay in cache is used by all rows at once.
  const int64_t blocks_a_row = ceil_div(blocks, piece.rows);
  if (broadcast_row_bytes > KNOB(A_ROW, 4 << 20) && blocks_a_row <= kMaxGridParts) {
    shape.leading_packs = 0;
    plan.grid = {narrow(piece.rows), narrow(blocks_a_row), narrow(threads)};
  }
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
    const int64_t block_rows = int64_t{kBlockThreads >> args.log_lanes} * tuning::kShortRows.loads / layout.count;
    plan.grid = {narrow(ceil_div(layout.rows, block_rows)), 1, kBlockThreads};
    args.part_length = args.cols;
    return plan;
  }

  plan.kernel = aligned ? RowKernel::aligned : RowKernel::general;
  // A row gets more threads while each still has several rounds of loads to make, or while the
  // device would otherwise stand part idle.
  const int64_t rounds_wanted = aligned && packs % 32 == 0 ? KNOB(R_ROUNDS, 4) : KNOB(R_ROUNDSG, 16);
  int64_t lanes = 1;
  for (; lanes < kBlockThreads; lanes *= 2, ++args.log_lanes) {
    const bool idle = layout.rows * lanes < resident_threads(device) / KNOB(R_IDLE, 4) && lanes < packs;
    const int64_t rounds = lanes < KNOB(R_MINLANES, 8) ? 1 : rounds_wanted;
    if (!idle && lanes * (tuning::kLongRows.loads / layout.count) * rounds >= packs) break;
  }
  plan.grid = {narrow(ceil_div(layout.rows, kBlockThreads / lanes)), 1, kBlockThreads};

  const int64_t round_length = lanes * (tuning::kLongRows.loads / layout.count) * traits.width;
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
    const bool small = rows * packs <= resident_threads(device) * KNOB(C_SMALL, 2);
    const int64_t lanes = std::max<int64_t>(rows / (tuning::columns(plan.aligned).loads / layout.count * (small ? 1 : 2)), 1);
    int64_t widest = plan.aligned ? KNOB(C_TILE, 8) : KNOB(C_TILEG, 16);
    if (small) widest = KNOB(C_TILES, 2);
    while (widest < kBlockThreads && widest * lanes < kBlockThreads) widest *= 2;
    tile_packs = std::min(packs, widest);
    if (packs < 2 * widest && packs <= kBlockThreads && widest > 4) tile_packs = packs;
  }
  args.tile_packs = Divisor::of(narrow(tile_packs));
  args.row_lanes = narrow(std::clamp<int64_t>(rows, 1, kBlockThreads / tile_packs));
  const int64_t tiles = ceil_div(packs, tile_packs);
  plan.grid = {narrow(tiles), 1, kBlockThreads};

  const int64_t round_length = int64_t{args.row_lanes} * (tuning::columns(plan.aligned).loads / layout.count);
  const int64_t rounds = ceil_div(rows, round_length);
  const int64_t to_fill = device.multiprocessors * KNOB(C_BLOCKS, tuning::columns(plan.aligned).blocks) / tiles;
  const int64_t parts = std::max(std::min(to_fill, rounds / KNOB(C_SPLITROUNDS, 4)), ceil_div(rounds, KNOB(C_MAXROUNDS, 256)));
  split(rows, round_length, parts, tiles * tile_packs * width / fold * traits.state_bytes, plan.grid,
        args);
  return plan;
}

}  // namespace hl::gpu
