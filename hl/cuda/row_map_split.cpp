// Chooses how the rows are shared out, for the kernels that reduce each row and then map it:
//   one pack  a row of a pack or two, or any rows that the device holds at once;
//   block     a row that fits a block's share of shared memory, with several if it is short;
//   cluster   a row that fits a few blocks' shares;
//   grid      a longer one, in chunks if even the whole device cannot hold it.

#include <algorithm>

#include "hl/cuda/row_map_plan.h"
#include "hl/cuda/tuning.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::round_up;
using detail::RowMapLayout;
using detail::RowUse;

// Spans start on lines of this many packs, if the rows do.
constexpr int64_t kLinePacks = 8;

class Splitter {
 public:
  Splitter(const RowMapLayout& layout, const RowMapTraits& traits, const DeviceFacts& device,
           bool holds_all)
      : layout_(layout),
        traits_(traits),
        device_(device),
        holds_all_(holds_all),
        width_(kPackBytes / layout.element_size()),
        packs_(ceil_div(layout.cols, width_)),
        has_sums_(layout.how_many(RowUse::column_sums) > 0) {
    const int64_t share =
        (device.shared_bytes_per_block + kReservedSharedBytes) / tuning::span_blocks(has_sums_) -
        2 * kReservedSharedBytes -
        kExchangeArrays * (kBlockThreads / kWarpThreads) * int64_t{traits.summary_bytes};
    block_packs_ = std::max<int64_t>(share / bytes_a_pack(), kWarpThreads);
    while (most_threads_ > kWarpThreads && 3 * most_threads_ > block_packs_) most_threads_ /= 2;
  }

  RowSplit split() const {
    int64_t lanes = 1;
    while (lanes < packs_) lanes *= 2;
    const bool few = layout_.rows * lanes <= device_.resident_threads() && lanes <= most_threads_;
    if (packs_ <= tuning::kOnePackRowPacks || few) return with_slots(one_pack(lanes));
    const int64_t busy_parts = std::min(device_.multiprocessors / layout_.rows,
                                        packs_ / (most_threads_ * tuning::kLeastSpanRounds));
    const int64_t parts = ceil_div(packs_, usable_packs());
    if (traits_.has_clusters && parts <= kMostClusterBlocks && (parts <= 2 || !has_sums_) &&
        std::max(parts, busy_parts) > 1) {
      return with_slots(
          in_parts(std::clamp(busy_parts, parts, kMostClusterBlocks), Together::cluster));
    }
    return parts == 1 ? with_slots(in_block()) : over_grid(parts, busy_parts);
  }

 private:
  // The shared memory for a pack of each operand that the shape puts there.
  int64_t bytes_a_pack() const {
    int64_t held = 0;
    int64_t outputs = 0;
    for (int i = 0; i < layout_.count; ++i) {
      const detail::ApplyOperand& operand = layout_.operands[i];
      const bool uneven = operand.col_step == 0 || operand.row_step % width_ != 0;
      if (layout_.uses[i] == RowUse::input)
        held += i < layout_.loaded_end || holds_all_ || uneven ? 1 : 0;
      if (layout_.uses[i] == RowUse::output) outputs += uneven ? 1 : 0;
    }
    // One output takes the place of an input.
    return (held + std::max<int64_t>(outputs - 1, 0)) * kPackBytes +
           layout_.how_many(RowUse::column_sums) * width_ * layout_.compute_size();
  }

  // The most in a piece: each warp's span is whole lines, and has a spare pack.
  int64_t usable_packs() const {
    const int64_t warps = most_threads_ / kWarpThreads;
    return (block_packs_ / warps - 1) / kLinePacks * kLinePacks * warps;
  }

  RowSplit shared_by(int64_t lanes, int64_t threads, int64_t pieces, Together together) const {
    const int64_t spans = pieces * std::max<int64_t>(lanes / kWarpThreads, 1);
    const int64_t span_packs = spans == 1 ? packs_ : round_up(ceil_div(packs_, spans), kLinePacks);
    return {lanes, threads, span_packs, 1, together, 1, 0, false, holds_all_};
  }

  RowSplit one_pack(int64_t lanes) const {
    const int64_t threads =
        std::min(has_sums_ ? kBlockThreads : tuning::kRowMapThreads, most_threads_);
    return {lanes,
            std::max(lanes, threads),
            std::min<int64_t>(lanes, kWarpThreads),
            1,
            Together::block,
            1,
            0,
            true,
            false};
  }

  RowSplit in_block() const {
    const int64_t whole_packs = layout_.cols / width_;
    const int64_t rounds =
        std::clamp<int64_t>(block_packs_ / most_threads_ - 2, 1, tuning::span_rounds(whole_packs));
    int64_t lanes = 1;
    for (; lanes < most_threads_; lanes *= 2) {
      const bool busy =
          layout_.rows * lanes >= device_.resident_threads() / tuning::kBusyRowMapShare;
      if (lanes * (busy ? rounds : std::min(rounds, tuning::kLeastSpanRounds)) >= whole_packs)
        break;
    }
    const int64_t least_threads =
        has_sums_ ? kBlockThreads : (lanes > kWarpThreads ? lanes : tuning::kRowMapThreads);
    return shared_by(lanes, std::clamp(least_threads, lanes, most_threads_), 1, Together::block);
  }

  RowSplit in_parts(int64_t parts, Together together) const {
    return shared_by(most_threads_, most_threads_, parts, together);
  }

  // All blocks must be resident, so each loops over tiles.
  RowSplit over_grid(int64_t parts, int64_t busy_parts) const {
    const int64_t tile_rows =
        has_sums_ ? std::min(tuning::kChunkedSumRows, most_threads_ / kWarpThreads) : 1;
    const int64_t blocks = std::min(device_.multiprocessors * tuning::span_blocks(has_sums_),
                                    kPartialsBytes / (2 * tile_rows * traits_.summary_bytes));
    if (parts <= blocks) {
      RowSplit split = in_parts(std::max(parts, busy_parts), Together::grid);
      split.slots =
          ceil_div(layout_.rows, ceil_div(layout_.rows, blocks / std::max(parts, busy_parts)));
      split.lookahead_tiles = split.slots;
      return split;
    }
    const int64_t slots = std::min(ceil_div(layout_.rows, tile_rows), has_sums_ ? 1 : blocks / 2);
    const int64_t chunks = ceil_div(parts * tile_rows, blocks / slots);
    RowSplit split = shared_by(most_threads_ / tile_rows, most_threads_, chunks * (blocks / slots),
                               Together::grid);
    split.chunks = chunks;
    split.slots = split.lookahead_tiles = slots;
    return split;
  }

  RowSplit with_slots(RowSplit split) const {
    const int64_t tiles = ceil_div(layout_.rows, split.threads / split.lanes);
    const int64_t wave = std::max<int64_t>(nominal_wave(split), 1);
    int64_t tiles_a_slot =
        split.one_pack && tiles > tuning::kOnePackWaves * wave ? tuning::kOnePackTiles : 1;
    if (has_sums_) {
      const int64_t least =
          std::clamp<int64_t>(tiles / (2 * device_.multiprocessors), 1, tuning::kLeastSummedTiles);
      const int64_t waves = ceil_div(tiles, wave * tuning::kMostSummedTiles);
      tiles_a_slot = std::max(ceil_div(tiles, waves * wave), least);
    }
    split.slots = ceil_div(tiles, tiles_a_slot);
    if (!split.one_pack)
      split.slots = ceil_div(tiles, ceil_div(tiles, std::min(split.slots, kMaxGridParts)));
    // A block's tiles must lie whole packs apart.
    while (split.one_pack && split.slots < tiles &&
           split.slots * (split.threads / split.lanes) % width_ != 0)
      ++split.slots;
    if (tiles > std::min(wave, split.slots)) {
      split.lookahead_tiles = has_sums_ ? split.slots : ceil_div(wave, tuning::kLookaheadShare);
    }
    return split;
  }

  // The tiles under way at once, as far as the shape tells.
  int64_t nominal_wave(const RowSplit& split) const {
    if (split.one_pack)
      return device_.multiprocessors * (kBlockThreads * pack_blocks(layout_.count) / split.threads);
    const int64_t team = std::min<int64_t>(split.lanes, kWarpThreads);
    const int64_t packs = split.threads / team * (split.span_packs + std::min<int64_t>(team, 2));
    const int64_t blocks = std::min(block_packs_ * tuning::span_blocks(has_sums_) / packs,
                                    span_threads(has_sums_) / split.threads);
    return device_.multiprocessors * blocks /
           ceil_div(packs_, split.lanes / team * split.span_packs);
  }

  const RowMapLayout& layout_;
  const RowMapTraits& traits_;
  const DeviceFacts& device_;
  const bool holds_all_;
  const int64_t width_;
  const int64_t packs_;  // In a row.
  const bool has_sums_;
  int64_t block_packs_;  // What a block's share of shared memory holds.
  int64_t most_threads_ = kBlockThreads;
};

}  // namespace

RowSplit split_rows(const RowMapLayout& layout, const RowMapTraits& traits,
                    const DeviceFacts& device) {
  const RowSplit split = Splitter(layout, traits, device, false).split();
  const int64_t needed = split.together == Together::grid ? split.slots : 1;
  if (split.one_pack || resident_tiles(layout, split, traits, device) >= needed) return split;
  return Splitter(layout, traits, device, true).split();
}

}  // namespace hl::gpu
