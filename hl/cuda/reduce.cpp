// Plans a reducing kernel. The grid, and with it the order of additions, depends on shape and
// stride but never on an address.

#include <algorithm>
#include <numeric>

#include "hl/cuda/alignment.h"
#include "hl/cuda/plan.h"
#include "hl/cuda/tuning.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::ReduceLayout;

// An end of the operand that is aligned sets no limit.
ReduceSource source_of(const char* data, int64_t row_step, int64_t bytes, int64_t pack_bytes) {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  const int64_t overhang = bytes_into_pack(data + bytes, pack_bytes);
  return {data, row_step, begin + (-bytes_into_pack(data, pack_bytes) & (pack_bytes - 1)),
          overhang == 0 ? UINTPTR_MAX : begin + bytes - overhang - pack_bytes};
}

// Reads `fold` rows as one. Returns whether every row starts aligned.
bool describe(const ReduceLayout& layout, int width, int64_t fold, ReduceArgs& args) {
  args.rows = narrow(ceil_div(layout.rows, fold));
  args.cols = narrow(layout.cols * fold);
  args.dst = layout.dst;
  args.dst_step = layout.dst_step;
  args.dst_size = layout.dst_size;
  const int64_t size = layout.element_size;
  bool aligned = true;
  for (int i = 0; i < layout.count; ++i) {
    const detail::ReduceInput& input = layout.inputs[i];
    const int64_t elements = std::max<int64_t>(layout.rows - 1, 0) * input.ld + layout.cols;
    args.sources[i] = source_of(input.data, input.ld * fold * size, elements * size, width * size);
    aligned =
        aligned && rows_aligned(input.data, args.sources[i].row_step, args.rows, width * size);
  }
  return aligned;
}

// Cuts the reduced axis into parts of whole rounds: enough to fill the device and to keep each
// thread's chain of additions short, as far as the workspace holds `part_bytes` for each.
void split(int64_t length, int64_t round_length, int64_t blocks_wanted, tuning::Split rule,
           int64_t part_bytes, Grid& grid, ReduceArgs& args) {
  const int64_t rounds = std::max<int64_t>(ceil_div(length, round_length), 1);
  int64_t parts = 1;
  if (rounds >= 2 * rule.least_rounds && grid.blocks <= kMaxTickets) {
    parts = std::max(std::min(blocks_wanted / grid.blocks, rounds / rule.least_rounds),
                     ceil_div(rounds, rule.most_rounds));
    parts = std::clamp<int64_t>(kPartialsBytes / part_bytes, 1, std::min(parts, kMaxGridParts));
  }
  const int64_t part_rounds = ceil_div(rounds, parts);
  args.part_length = narrow(part_rounds * round_length);
  grid.parts = narrow(ceil_div(rounds, part_rounds));
}

// A row gets more threads while each still has several rounds of loads to make, and, while the
// device would stand part idle, until it has one round, and then one pack.
int log_lanes_for(const ReduceLayout& layout, int width, int64_t packs_a_round,
                  const DeviceFacts& device) {
  const int64_t rows = layout.rows;
  const int64_t packs = ceil_div(layout.cols, width);
  const bool ragged = layout.cols % (int64_t{kWarpThreads} * width) != 0;
  const int64_t rounds = tuning::row_rounds(layout.element_size, layout.count, ragged);
  int log_lanes = 0;
  for (int64_t lanes = 1; lanes < kBlockThreads; lanes *= 2, ++log_lanes) {
    int64_t packs_a_lane = packs_a_round * rounds;
    if (lanes < tuning::kLeastRowLanes ||
        rows * lanes < device.resident_threads() / tuning::kOneRoundShare) {
      packs_a_lane = packs_a_round;
    }
    if (rows * lanes < device.resident_threads() / tuning::kOnePackShare) packs_a_lane = 1;
    if (lanes * packs_a_lane >= packs) break;
  }
  return log_lanes;
}

struct TileRule {
  tuning::Occupancy occupancy;
  int narrowest_packs;
  int small_packs;  // For a small matrix.
  tuning::Split split;
  int64_t cheap_parts;  // With no more parts than this, there may be several waves of blocks.
};

// A tile is as narrow as memory serves well, so that few states are left to merge across blocks,
// but wide enough that each thread has rows to add.
int64_t tile_packs_for(int64_t rows, int64_t packs, int64_t rows_a_round, const TileRule& rule,
                       const DeviceFacts& device) {
  const bool small = rows * packs <= tuning::kSmallColumnWaves * device.resident_threads();
  const int64_t lanes = std::max<int64_t>(rows / (small ? rows_a_round : 2 * rows_a_round), 1);
  int64_t tile = small ? rule.small_packs : rule.narrowest_packs;
  while (tile < kBlockThreads && tile * lanes < kBlockThreads) tile *= 2;
  // A second tile that is partly empty would idle threads.
  const bool one_tile = packs <= tile || (!small && packs < 2 * tile && packs <= kBlockThreads);
  return one_tile ? packs : tile;
}

// How many rows of a packed matrix to read as one, so that each is whole packs.
int64_t fold_for(const ReduceLayout& layout, int64_t width) {
  const int64_t whole_packs = width / std::gcd(layout.cols, width);
  const bool foldable = layout.packed() && layout.rows >= tuning::kFoldRows &&
                        layout.cols * whole_packs <= tuning::kFoldPacks * width;
  return foldable ? whole_packs : 1;
}

bool even_strides(const ReduceLayout& layout, int64_t fold, int64_t width) {
  return std::ranges::all_of(
      layout, [&](const detail::ReduceInput& input) { return input.ld * fold % width == 0; });
}

// Returns whether every row starts aligned.
bool tile_columns(const ReduceLayout& layout, const ReduceTraits& traits, int64_t fold,
                  const TileRule& rule, const DeviceFacts& device, Grid& grid, ColumnArgs& args) {
  const int64_t width = traits.width;
  const bool aligned = describe(layout, traits.width, fold, args);
  const int64_t rows = args.rows;
  args.fold = narrow(fold);
  args.last_row_cols = narrow((layout.rows - (rows - 1) * fold) * layout.cols);
  args.true_rows = narrow(layout.rows);
  args.true_cols = Divisor::of(narrow(layout.cols));

  const int64_t rows_a_round = rule.occupancy.loads / layout.count;
  const int64_t packs = ceil_div(args.cols, width);
  const int64_t tile_packs =
      fold > 1 ? packs : tile_packs_for(rows, packs, rows_a_round, rule, device);
  args.tile_packs = Divisor::of(narrow(tile_packs));
  args.row_lanes = narrow(std::clamp<int64_t>(rows, 1, kBlockThreads / tile_packs));
  const int64_t tiles = ceil_div(packs, tile_packs);
  grid = {narrow(tiles), 1, kBlockThreads};
  const int64_t wave = int64_t{device.multiprocessors} * rule.occupancy.blocks;
  split(rows, args.row_lanes * rows_a_round,
        wave * std::clamp<int64_t>(tiles * rule.cheap_parts / wave, 1, tuning::kBiasWaves),
        rule.split, tiles * tile_packs * width / fold * traits.state_bytes, grid, args);
  return aligned;
}

}  // namespace

RowPlan plan_row_reduce(const ReduceLayout& layout, const ReduceTraits& traits,
                        const DeviceFacts& device) {
  RowPlan plan{};
  RowArgs& args = plan.args;
  const bool aligned = describe(layout, traits.width, 1, args);
  args.part_length = args.cols;
  if (layout.cols <= traits.width / 2) {
    plan.kernel = RowKernel::tiny_rows;
    plan.grid = {narrow(ceil_div(layout.rows, int64_t{kBlockThreads} * tuning::kTinyRowsAThread)),
                 1, kBlockThreads};
    return plan;
  }
  if (layout.cols <= int64_t{2} * traits.width) {
    plan.kernel = RowKernel::short_rows;
    args.log_lanes = layout.cols > traits.width ? 1 : 0;
    const int block_rows =
        (kBlockThreads >> args.log_lanes) * (tuning::kShortRows.loads / layout.count);
    plan.grid = {narrow(ceil_div(layout.rows, block_rows)), 1, kBlockThreads};
    return plan;
  }

  plan.kernel = aligned ? RowKernel::aligned : RowKernel::general;
  const tuning::Occupancy occupancy = tuning::long_rows(layout.element_size, layout.count);
  const int64_t packs_a_round = occupancy.loads / layout.count;
  args.log_lanes = log_lanes_for(layout, traits.width, packs_a_round, device);
  plan.grid = {narrow(ceil_div(layout.rows, kBlockThreads >> args.log_lanes)), 1, kBlockThreads};
  if (1 << args.log_lanes == kBlockThreads) {
    split(layout.cols, kBlockThreads * packs_a_round * traits.width,
          tuning::kRowSplitWaves * device.multiprocessors * occupancy.blocks, tuning::kRowSplit,
          layout.rows * traits.state_bytes, plan.grid, args);
  }
  return plan;
}

ColumnPlan plan_column_reduce(const ReduceLayout& layout, const ReduceTraits& traits,
                              const DeviceFacts& device) {
  const int64_t fold = fold_for(layout, traits.width);
  const bool even = even_strides(layout, fold, traits.width);
  const TileRule rule{tuning::columns(even, traits.width * traits.state_bytes),
                      even ? tuning::kTilePacks : tuning::kUnevenTilePacks, tuning::kSmallTilePacks,
                      tuning::kColumnSplit, 0};
  ColumnPlan plan{};
  plan.aligned = tile_columns(layout, traits, fold, rule, device, plan.grid, plan.args);
  return plan;
}

BiasPlan plan_bias_backward(const detail::BiasLayout& layout, const ReduceTraits& traits,
                            const DeviceFacts& device) {
  using Operand = detail::BiasLayout::Operand;
  const ReduceLayout& dx = layout.sum;
  ReduceLayout inputs = dx;
  inputs.count = 2;
  for (const int i : {0, 1}) {
    const detail::ApplyOperand& operand = layout.map.operands[Operand::kDy + i];
    inputs.inputs[i] = {operand.data, dx.rows > 1 ? operand.row_step : dx.cols};
  }
  const int64_t fold = dx.packed() ? fold_for(inputs, traits.width) : 1;
  BiasPlan plan{};
  plan.by_packs = even_strides(inputs, fold, traits.width) && even_strides(dx, fold, traits.width);
  const TileRule rule{tuning::bias_backward(dx.element_size, plan.by_packs),
                      plan.by_packs ? tuning::kBiasTilePacks : tuning::kBiasTileColumns,
                      plan.by_packs ? tuning::kSmallBiasTilePacks : tuning::kSmallBiasTileColumns,
                      tuning::kBiasSplit,
                      plan.by_packs ? tuning::kBiasPartsByPacks : tuning::kBiasPartsByColumns};
  BiasArgs& args = plan.args;
  const bool aligned = tile_columns(inputs, {plan.by_packs ? traits.width : 1, traits.state_bytes},
                                    fold, rule, device, plan.grid, args);
  args.dx = layout.map.operands[Operand::kDx].data;
  args.dx_row_step = dx.inputs[0].ld * fold * dx.element_size;
  args.bias = layout.map.operands[Operand::kBias].data;
  args.aligned = aligned && bytes_into_pack(args.dx, kPackBytes) == 0;
  return plan;
}

WholePlan plan_whole_reduce(const ReduceLayout& layout, const ReduceTraits& traits,
                            const DeviceFacts& device) {
  WholePlan plan{};
  WholeArgs& args = plan.args;
  const int64_t width = traits.width;
  describe(layout, traits.width, 1, args);
  args.count = layout.rows * layout.cols;
  if (layout.rows == 1) {
    args.cols = narrow(kBlockThreads * width);
    args.rows = narrow(ceil_div(layout.cols, args.cols));
    for (ReduceSource& source : args.sources) source.row_step = kBlockThreads * kPackBytes;
  }
  args.last_row_cols = narrow(args.count - (args.rows - 1) * int64_t{args.cols});

  const tuning::Occupancy occupancy = tuning::long_rows(layout.element_size, layout.count);
  const int64_t packs_a_round = occupancy.loads / layout.count;
  const int64_t packs = ceil_div(args.cols, width);
  const int64_t lanes = ceil_div(packs, ceil_div(packs, kBlockThreads));
  const bool along_row = packs > kBlockThreads * int64_t{args.rows};
  args.lanes = Divisor::of(narrow(lanes));
  args.row_lanes = narrow(kBlockThreads / lanes);
  args.rows_apart = along_row ? 0 : args.row_lanes;
  args.cols_apart = along_row ? narrow(lanes * width) : 0;
  args.tile_rows = narrow(args.row_lanes * (along_row ? 1 : packs_a_round));
  args.tile_cols = narrow(lanes * width * (along_row ? packs_a_round : 1));
  args.tiles_across = Divisor::of(narrow(ceil_div(args.cols, args.tile_cols)));
  args.tiles = narrow(args.tiles_across.value * ceil_div(args.rows, args.tile_rows));
  plan.grid = {1, 1, kBlockThreads};
  split(args.tiles, 1, tuning::kRowSplitWaves * device.multiprocessors * occupancy.blocks,
        tuning::kRowSplit, traits.state_bytes, plan.grid, args);
  return plan;
}

}  // namespace hl::gpu
