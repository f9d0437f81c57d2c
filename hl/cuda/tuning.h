// Every number in the GPU engines that was chosen by measurement: on an NVIDIA H200, CUDA 13.0.
// A "share" of n means 1/n of the threads that the device holds at once.
#pragma once

#include "hl/core/config.h"

namespace hl::gpu::tuning {

// Apply

/// Under this share, smaller blocks spread the work over more multiprocessors.
inline constexpr int kSmallApplyShare = 4;
inline constexpr int kSmallApplyThreads = 128;
/// A longer broadcast row falls out of the L2 cache between one row's use of it and the next's.
inline constexpr int64_t kCachedRowBytes = int64_t{4} << 20;

// Rows and columns

/// The packs that a thread has in flight, over all inputs, and the blocks that must fit a
/// multiprocessor at once, which caps their registers.
struct Occupancy {
  int loads;
  int blocks;
};

/// The rounds of loads in one part of a split axis.
struct Split {
  int64_t least_rounds;
  int64_t most_rounds;
};

inline constexpr int kTinyRowsAThread = 8;
inline constexpr Occupancy kShortRows{2, 6};

HL_HOST_DEVICE constexpr Occupancy long_rows(int element_bytes, int inputs) {
  if (element_bytes == 2) return {4, 4};
  return inputs == 1 ? Occupancy{4, 6} : Occupancy{8, 4};
}

/// The rounds that a thread makes before its row gets more threads. A ragged row ends in a round
/// that is mostly idle; 16-bit types, with less in flight to cover it, make more rounds for each.
HL_HOST_DEVICE constexpr int64_t row_rounds(int element_bytes, int inputs, bool ragged) {
  if (!ragged) return 4;
  return element_bytes == 2 ? 16 : 1 + inputs;
}

/// Fewer threads than this make only one round, or their loads would use part of a line each.
inline constexpr int kLeastRowLanes = 8;
inline constexpr int kOneRoundShare = 3;
inline constexpr int kOnePackShare = 16;
/// Waves of blocks for long rows: a second evens out what one leaves uneven.
inline constexpr int64_t kRowSplitWaves = 2;
inline constexpr Split kRowSplit{2, 64};

HL_HOST_DEVICE constexpr Occupancy columns(bool aligned, int state_bytes_a_thread) {
  return aligned && state_bytes_a_thread <= 32 ? Occupancy{4, 4} : Occupancy{8, 2};
}
/// The narrowest tiles, for strides that are whole packs and for others.
inline constexpr int kTilePacks = 8;
inline constexpr int kUnevenTilePacks = 16;
/// Up to this many packs for each resident thread, narrower tiles beat splitting the rows.
inline constexpr int kSmallColumnWaves = 2;
inline constexpr int kSmallTilePacks = 2;
/// A packed matrix with this many rows is folded, if a folded row has at most this many packs.
inline constexpr int kFoldRows = 1024;
inline constexpr int kFoldPacks = 64;
inline constexpr Split kColumnSplit{4, 256};

// The backward pass with a bias gradient, by packs or by single columns.

HL_HOST_DEVICE constexpr Occupancy bias_backward(int element_bytes, bool by_packs) {
  if (by_packs) return {4, element_bytes == 4 ? 4 : 3};
  return element_bytes == 8 ? Occupancy{8, 3} : Occupancy{16, 4};
}
inline constexpr int kBiasTilePacks = 32;
inline constexpr int kBiasTileColumns = 256;
inline constexpr int kSmallBiasTilePacks = 4;
inline constexpr int kSmallBiasTileColumns = 16;
inline constexpr Split kBiasSplit{1, 256};
/// Several waves of blocks even out what one leaves uneven, while a column has few parts to merge.
inline constexpr int64_t kBiasWaves = 4;
inline constexpr int64_t kBiasPartsByPacks = 16;
inline constexpr int64_t kBiasPartsByColumns = 128;

// Reducing each row and then mapping it: mostly on an H100.

/// Unaligned rows stay in registers if one thread holds a row, or this share of the threads holds
/// all.
inline constexpr int kUnalignedPacksShare = 2;
/// With this many waves of blocks that have unaligned packs, each takes several tiles, to spread
/// what it does only once.
inline constexpr int64_t kPackWaves = 8;
HL_HOST_DEVICE constexpr int64_t pack_tiles(int element_bytes, bool has_weights) {
  if (has_weights) return 8;
  return element_bytes == 2 ? 4 : 1;
}
inline constexpr int64_t kPackThreads = 128;
/// An aligned row gets two threads, which fill a sector. With several inputs it gets up to this
/// many, which fill a line, while each has two packs.
inline constexpr int64_t kLeastAlignedLanes = 8;

/// The packs that a thread takes before its row gets more threads.
HL_HOST_DEVICE constexpr int64_t span_rounds(int64_t row_packs, bool has_sums,
                                             bool several_inputs) {
  if (has_sums) return 4;
  if (row_packs <= 16 && several_inputs) return 2;
  return row_packs <= 128 ? 4 : 8;
}
/// Under this share, rows get more threads and more blocks, while each has this much to do.
inline constexpr int kBusyRowMapShare = 2;
inline constexpr int64_t kLeastSpanRounds = 2;
inline constexpr int64_t kBusyBlocks = 2;  // For each multiprocessor.
/// The blocks that share a multiprocessor's memory, so that some load while others compute.
HL_HOST_DEVICE constexpr int64_t span_blocks(bool has_sums) { return has_sums ? 2 : 4; }
/// Blocks wait for each other about as long as they work, so unless the grid holds this many rows,
/// it is faster to read all the rows twice, in chunks of this many rounds, and wait once.
inline constexpr int64_t kLeastGridRows = 4;
inline constexpr int64_t kChunkRounds = 9;
/// A block prefetches for one that starts this part of a wave later.
inline constexpr int64_t kLookaheadShare = 3;
/// A block sums at least this many tiles, if that leaves the device busy, and at most
/// so many.
inline constexpr int64_t kLeastSummedTiles = 4;
inline constexpr int64_t kMostSummedTiles = 128;
/// The rows that a block sums together when they do not fit the chip.
inline constexpr int64_t kChunkedSumRows = 8;
inline constexpr int kPartialSumsAThread = 8;
inline constexpr int kLeastPartialSumCols = 8;

// Indexed ops

inline constexpr int kRunRowsInFlight = 4;
/// A thread takes several spans once that leaves this many waves of threads.
inline constexpr int64_t kSpanWaves = 2;
inline constexpr int64_t kMostSpansAThread = 4;
inline constexpr int kGatheredWordsInFlight = 4;
/// In words narrower than a pack, a thread takes 8 or 2 of a row from these lengths on.
inline constexpr int64_t kLongGatheredRowBytes = 1024;
inline constexpr int64_t kMiddleGatheredRowBytes = 64;
/// The rows that a block stages for a gather of columns, if one is not longer.
inline constexpr int64_t kStagedGatherBytes = 32 << 10;
/// A block that stages a longer row has this many threads.
inline constexpr int kMostGatherThreads = 1024;
/// Columns are staged unless under one in this many is taken.
inline constexpr int64_t kLeastStagedShare = 8;

// The symmetric product

HL_HOST_DEVICE constexpr int symdiag_blocks_in_flight(int diagonals, int element_bytes) {
  const bool wide = element_bytes == 8;
  if (diagonals == 3) return wide ? 7 : 9;
  if (diagonals == 4) return wide ? 5 : 7;
  return (diagonals == 6 ? 5 : 3) - (wide ? 1 : 0);
}
HL_HOST_DEVICE constexpr int symdiag_threads(int diagonals) { return diagonals < 8 ? 128 : 256; }
/// With fewer waves of threads than this, several thread blocks share a row's diagonals.
inline constexpr int64_t kSymdiagWaves = 16;

// Lists of products

/// From this many multiplications each, on average, cuBLAS is faster with one call for each.
inline constexpr double kLeastUngroupedWork = 0x1p28;
inline constexpr uint64_t kLeastGroupedProducts = 3;

// Small products

/// Past this many steps for each multiprocessor, cuBLAS is faster. A step is a slice of a tile's
/// depth, or its sum. cuBLAS has a quicker way with a single row.
HL_HOST_DEVICE constexpr int64_t most_small_product_steps(bool one_row) {
  return one_row ? 12 : 28;
}

// Transposes

/// A tile has 2^this cells. A small matrix has smaller tiles, which spread over the device.
inline constexpr int kLogTransposeTile = 12;
inline constexpr int kLogSmallTransposeTile = 10;
inline constexpr int64_t kSmallTransposeCells = int64_t{1} << 20;

}  // namespace hl::gpu::tuning
