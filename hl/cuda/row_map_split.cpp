// Chooses how the rows are shared out, for the kernels that reduce each row and then map it:
//   registers  rows of whole packs that a block holds, the shortest rows, and small matrices;
//   block      a row that fits a block's share of shared memory, with several if it is short;
//   cluster    a row that fits a few blocks' shares;
//   grid       a longer one, in chunks if the whole device does not hold a few.

#include <algorithm>
#include <optional>

#include "hl/cuda/alignment.h"
#include "hl/cuda/row_map_plan.h"
#include "hl/cuda/tuning.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

using detail::ApplyOperand;
using detail::ceil_div;
using detail::round_up;
using detail::RowMapLayout;
using detail::RowUse;

// Spans start on lines of this many packs, if the rows do.
constexpr int64_t kLinePacks = 8;

// Whether rule(operand) holds for each operand that has a value for each element.
template <class Rule>
bool all_matrices(const RowMapLayout& layout, Rule rule) {
  for (int i = 0; i < layout.count; ++i) {
    if (is_per_element(layout.uses[i]) && !rule(layout.operands[i])) return false;
  }
  return true;
}

// Looks at shapes and strides, but at no address.
class Splitter {
 public:
  // The `roomy` split leaves room for every input in shared memory, however it is aligned.
  Splitter(const RowMapLayout& layout, const RowMapTraits& traits, const DeviceFacts& device,
           bool roomy)
      : layout_(layout),
        traits_(traits),
        device_(device),
        roomy_(roomy),
        width_(kPackBytes / layout.element_size()),
        packs_(ceil_div(layout.cols, width_)),
        has_sums_(layout.how_many(RowUse::column_sums) > 0),
        share_((device.shared_bytes_per_block + kReservedSharedBytes) /
                   tuning::span_blocks(has_sums_) -
               2 * kReservedSharedBytes -
               kExchangeArrays * (kBlockThreads / kWarpThreads) * int64_t{traits.summary_bytes}) {
    count_bytes();
    block_packs_ = std::max<int64_t>(share_ / (row_bytes_ + broadcast_bytes_), kWarpThreads);
    while (most_threads_ > kWarpThreads && 3 * most_threads_ > block_packs_) most_threads_ /= 2;
  }

  RowSplit split() const {
    if (const std::optional<RowSplit> held = in_registers()) return with_slots(*held);
    const int64_t busy_parts =
        std::min(tuning::kBusyBlocks * device_.multiprocessors / layout_.rows,
                 packs_ / (most_threads_ * tuning::kLeastSpanRounds));
    const int64_t parts = ceil_div(packs_, most_piece_packs());
    // Blocks that sum must all be resident to pay, and a GPU need not have room for that many
    // clusters.
    const int64_t most_parts = has_sums_ ? 2 : kMostClusterBlocks;
    if (traits_.has_clusters && parts <= most_parts && std::max(parts, busy_parts) > 1) {
      return with_slots(
          in_parts(std::min(std::max(parts, busy_parts), kMostClusterBlocks), Together::cluster));
    }
    return parts == 1 ? with_slots(in_block()) : over_grid(parts, busy_parts);
  }

 private:
  bool is_even(const ApplyOperand& operand) const {
    return operand.col_step != 0 && operand.row_step % width_ == 0;
  }

  bool is_busy(int64_t lanes) const {
    return layout_.rows * lanes >= device_.resident_threads() / tuning::kBusyRowMapShare;
  }

  void count_bytes() {
    int64_t staged = 0;
    for (int i = 0; i < layout_.count; ++i) {
      const ApplyOperand& operand = layout_.operands[i];
      if (layout_.uses[i] == RowUse::input &&
          (i < layout_.loaded_end || roomy_ || !is_even(operand))) {
        (operand.row_step == 0 ? broadcast_bytes_ : row_bytes_) += kPackBytes;
      }
      if (layout_.uses[i] == RowUse::output && !is_even(operand)) staged += kPackBytes;
    }
    // One output takes the place of an input.
    row_bytes_ += std::max<int64_t>(staged - kPackBytes, 0) +
                  layout_.how_many(RowUse::column_sums) * width_ * layout_.compute_size();
  }

  // Each warp's span is whole lines, and has a spare pack.
  int64_t most_piece_packs() const {
    const int64_t warps = most_threads_ / kWarpThreads;
    return (block_packs_ / warps - 1) / kLinePacks * kLinePacks * warps;
  }

  RowSplit shared_by(int64_t lanes, int64_t threads, int64_t pieces, Together together) const {
    const int64_t spans = pieces * std::max<int64_t>(lanes / kWarpThreads, 1);
    const int64_t span_packs = spans == 1 ? packs_ : round_up(ceil_div(packs_, spans), kLinePacks);
    return {lanes, threads, span_packs, 1, together, 1, 0, RowMapKernel::spans, roomy_};
  }

  std::optional<RowSplit> in_registers() const {
    const bool even =
        layout_.cols % width_ == 0 &&
        all_matrices(layout_, [&](const ApplyOperand& operand) { return is_even(operand); });
    const int64_t held = packs_a_thread(even, layout_.element_size(), has_sums_);
    const int64_t most_threads = pack_threads(has_sums_);
    if (roomy_ || packs_ > most_threads * held) return {};
    for (int i = layout_.loaded_end; i < layout_.count && !even; ++i) {
      if (layout_.uses[i] == RowUse::input && layout_.operands[i].row_step != 0) return {};
    }
    int64_t lanes = 1;
    const int64_t least_lanes = row_bytes_ > kPackBytes ? tuning::kLeastAlignedLanes : 2;
    while (even && lanes < least_lanes && (lanes == 1 ? 2 : 4 * lanes) <= packs_) lanes *= 2;
    // Threads beyond a warp cost a barrier, which a thread's second pack does not repay.
    const auto hurries = [&] {
      const int64_t least_rounds = lanes < kWarpThreads ? 1 : tuning::kLeastSpanRounds;
      return lanes * least_rounds < packs_ && lanes < most_threads && !is_busy(lanes);
    };
    while (lanes * held < packs_ || hurries()) lanes *= 2;
    if (!even && packs_ > held &&
        layout_.rows * lanes > device_.resident_threads() / tuning::kUnalignedPacksShare)
      return {};
    const int64_t threads =
        has_sums_ && !even && is_busy(lanes) ? kBlockThreads : tuning::kPackThreads;
    RowSplit split = shared_by(lanes, std::max(lanes, threads), 1, Together::block);
    split.kernel = even ? RowMapKernel::aligned_packs : RowMapKernel::packs;
    return split;
  }

  RowSplit in_block() const {
    // The elements after the last whole pack take no round of their own, but they do take memory.
    const int64_t packs = has_sums_ && packs_ < kLinePacks ? packs_ : layout_.cols / width_;
    const int64_t rounds = tuning::span_rounds(packs, has_sums_, row_bytes_ > kPackBytes);
    int64_t lanes = 1;
    while (lanes < most_threads_ &&
           lanes * (is_busy(lanes) ? rounds : tuning::kLeastSpanRounds) < packs)
      lanes *= 2;
    RowSplit split =
        shared_by(lanes,
                  has_sums_ || lanes < kWarpThreads ? kBlockThreads
                                                    : std::max<int64_t>(lanes, 2 * kWarpThreads),
                  1, Together::block);
    while (split.threads > std::max<int64_t>(lanes, kWarpThreads) && shared_bytes(split) > share_)
      split.threads /= 2;
    return split;
  }

  RowSplit in_parts(int64_t parts, Together together) const {
    return shared_by(most_threads_, most_threads_, parts, together);
  }

  // All blocks must be resident, so each loops over tiles.
  RowSplit over_grid(int64_t least_parts, int64_t busy_parts) const {
    const int64_t most_rows =
        has_sums_ ? std::min(tuning::kChunkedSumRows, most_threads_ / kWarpThreads) : 1;
    int64_t tile_rows = 1;
    while (tile_rows < std::min(most_rows, layout_.rows)) tile_rows *= 2;
    const int64_t blocks = std::min(device_.multiprocessors * tuning::span_blocks(has_sums_),
                                    kPartialsBytes / (2 * tile_rows * traits_.summary_bytes));
    const int64_t held_rows = blocks / least_parts;
    const bool maps = has_sums_ || layout_.how_many(RowUse::output) > 0;
    const int64_t wanted_rows = has_sums_ ? 1 : (maps ? tuning::kLeastGridRows : blocks);
    if (held_rows >= std::min(layout_.rows, wanted_rows)) {
      const int64_t slots = ceil_div(layout_.rows, ceil_div(layout_.rows, held_rows));
      const int64_t parts = slots < layout_.rows
                                ? blocks / slots
                                : std::max(least_parts, std::min(busy_parts, blocks / slots));
      RowSplit split = in_parts(parts, Together::grid);
      split.slots = slots;
      split.lookahead_tiles = has_sums_ ? slots : 0;
      return split;
    }
    const int64_t slots = has_sums_ ? 1 : ceil_div(layout_.rows, ceil_div(layout_.rows, blocks));
    const int64_t parts = blocks / slots;
    const int64_t piece_packs = std::min(most_piece_packs(), most_threads_ * tuning::kChunkRounds);
    const int64_t chunks = ceil_div(ceil_div(packs_, piece_packs) * tile_rows, parts);
    RowSplit split =
        shared_by(most_threads_ / tile_rows, most_threads_, chunks * parts, Together::grid);
    split.chunks = chunks;
    split.slots = slots;
    split.lookahead_tiles = has_sums_ ? slots : 0;
    return split;
  }

  RowSplit with_slots(RowSplit split) const {
    const int64_t tile_rows = split.threads / split.lanes;
    const int64_t tiles = ceil_div(layout_.rows, tile_rows);
    const int64_t wave = tiles_at_once(split);
    const bool unaligned_packs = split.kernel == RowMapKernel::packs;
    const bool has_weights = std::count(layout_.uses + layout_.loaded_end,
                                        layout_.uses + layout_.count, RowUse::input) > 0;
    int64_t tiles_a_slot = 1;
    if (unaligned_packs && tiles > tuning::kPackWaves * wave)
      tiles_a_slot = tuning::pack_tiles(layout_.element_size(), has_weights);
    if (has_sums_) {
      const int64_t least = std::min(ceil_div(tiles, tuning::kBusyBlocks * device_.multiprocessors),
                                     tuning::kLeastSummedTiles);
      const int64_t waves = ceil_div(tiles, wave * tuning::kMostSummedTiles);
      tiles_a_slot = std::max(ceil_div(tiles, waves * wave), least);
    }
    // The span kernel must be able to take an aligned split's place.
    if (!unaligned_packs) tiles_a_slot = std::max(tiles_a_slot, ceil_div(tiles, kMaxGridParts));
    split.slots = ceil_div(tiles, tiles_a_slot);
    // A block's tiles must lie whole packs apart.
    while (unaligned_packs && split.slots < tiles && split.slots * tile_rows % width_ != 0)
      ++split.slots;
    if (tiles > std::min(wave, split.slots)) split.lookahead_tiles = lookahead(split, tiles, wave);
    return split;
  }

  int64_t lookahead(const RowSplit& split, int64_t tiles, int64_t wave) const {
    const bool has_16_bits = layout_.element_size() == 2;
    // Four packs of each input in each thread's registers keep memory busy without it.
    if (has_sums_ && split.kernel == RowMapKernel::aligned_packs && !has_16_bits) return 0;
    if (has_sums_ || split.slots < tiles) return split.slots;
    if (split.kernel == RowMapKernel::aligned_packs || split.lanes >= kWarpThreads)
      return ceil_div(wave, tuning::kLookaheadShare);
    // Short, unaligned rows of 16-bit elements have no instructions to spare for it.
    return has_16_bits ? 0 : wave;
  }

  // Roughly, here and below.
  int64_t shared_bytes(const RowSplit& split) const {
    const int64_t team = std::min<int64_t>(split.lanes, kWarpThreads);
    const int64_t packs = split.span_packs + (team < kLinePacks ? team : 1);
    return packs * (split.threads * row_bytes_ + split.lanes * broadcast_bytes_) / team;
  }

  int64_t tiles_at_once(const RowSplit& split) const {
    int64_t blocks = resident_threads(layout_, split.kernel) / split.threads;
    if (split.kernel == RowMapKernel::spans)
      blocks = std::min(blocks, share_ * tuning::span_blocks(has_sums_) / shared_bytes(split));
    const int64_t parts =
        ceil_div(packs_, std::max<int64_t>(split.lanes / kWarpThreads, 1) * split.span_packs);
    return std::max<int64_t>(device_.multiprocessors * std::max<int64_t>(blocks, 1) / parts, 1);
  }

  const RowMapLayout& layout_;
  const RowMapTraits& traits_;
  const DeviceFacts& device_;
  const bool roomy_;
  const int64_t width_;
  const int64_t packs_;  // In a row.
  const bool has_sums_;
  const int64_t share_;  // A block's bytes of shared memory.
  // The shared memory that a pack's columns take, for each row of a tile and for all together.
  int64_t row_bytes_ = 0;
  int64_t broadcast_bytes_ = 0;
  int64_t block_packs_;  // Of one row, that fit the share.
  int64_t most_threads_ = kBlockThreads;
};

}  // namespace

RowSplit split_rows(const RowMapLayout& layout, const RowMapTraits& traits,
                    const DeviceFacts& device) {
  RowSplit split = Splitter(layout, traits, device, false).split();
  const auto starts_aligned = [](const ApplyOperand& operand) {
    return bytes_into_pack(operand.data, kPackBytes) == 0;
  };
  if (split.kernel == RowMapKernel::aligned_packs && !all_matrices(layout, starts_aligned))
    split.kernel = RowMapKernel::spans;
  if (split.kernel != RowMapKernel::spans && layout.how_many(RowUse::column_sums) == 0)
    return split;
  const int64_t needed = split.together == Together::grid ? split.slots : 1;
  if (resident_tiles(layout, split, traits, device) >= needed) return split;
  return Splitter(layout, traits, device, true).split();
}

}  // namespace hl::gpu
