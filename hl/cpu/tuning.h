// Every number in the CPU engines that was chosen by measurement: with g++ 12, on an AMD EPYC
// (Zen 5) and, for threads and streaming, also on a 16-core Intel Xeon.
#pragma once

#include "hl/core/config.h"

namespace hl::cpu::tuning {

// These affect speed only.

/// Operands smaller than this, taken together, are done sooner than threads would start.
inline constexpr int64_t kParallelBytes = int64_t{384} << 10;
/// The buffers of all staged operands, which stay in L1.
inline constexpr int kStageBytes = 16 << 10;
/// Shorter rows that end in a part of a block are staged whole.
inline constexpr int64_t kNarrowCols = 64;
/// Rows whose heads and tails are staged together.
inline constexpr int64_t kGroupRows = 16;
/// Rows this long repay a separate head that aligns the rest of the output.
inline constexpr int64_t kPeelCols = 1024;
/// A last-level cache that reports more is shared with many other cores.
inline constexpr int64_t kMostCacheBytes = int64_t{64} << 20;
/// How far ahead inputs are prefetched while outputs are stored past the cache.
inline constexpr int kStreamPrefetchBytes = 4096;
/// How far ahead a gather fetches rows.
inline constexpr int64_t kGatherAheadBytes = 2048;
/// The symmetric product fetches batches up to this size in one sweep, at least this far ahead.
inline constexpr int64_t kSymdiagSweptBytes = 256 << 10;
inline constexpr int64_t kSymdiagAheadBytes = 4096;
/// The indexed ops share out rows in strips this wide, and sum column ranges on this many rows.
inline constexpr int64_t kSpanStripCols = 2048;
inline constexpr int kColumnRangeRows = 4;
/// The states of a strip of columns, which stay in L1.
inline constexpr int kStripBytes = 16 << 10;
/// Threads that can share rows instead do not take narrower strips than this.
inline constexpr int64_t kLeastStripCols = 512;
/// Rows that the column kernel reads side by side; prefetchers follow only so many.
inline constexpr int kColumnStreams = 8;
/// Rows this close together count as one stream.
inline constexpr int64_t kShortRowBytes = 512;
/// With rows this close, the next rows are prefetched; otherwise, so far along the same rows.
inline constexpr int64_t kNearRowBytes = 2048;
inline constexpr int64_t kPrefetchBytes = 512;
/// The strip for a single run of rows, whose results are a large part of the traffic.
inline constexpr int kOneRunStripBytes = 8 << 10;
/// A single run with no more states than this needs no plan.
inline constexpr int64_t kUnplannedStateBytes = 4096;
/// The elements that are reduced and then mapped together, in L1, unless one row has more.
inline constexpr int64_t kMapTileElements = 4096;
/// Rows in pieces are read again after this many bytes, while they are in the last-level cache.
inline constexpr int64_t kRereadBytes = int64_t{8} << 20;
/// The tiles of a transpose: square, or for a matrix with fewer rows or columns than lanes.
inline constexpr int64_t kTransposeSide = 256;
inline constexpr int64_t kThinTransposeElements = 2048;
/// The Philox blocks that are drawn together, in L1; a power of two.
inline constexpr int kRandomBlocks = 256;
/// Drawing a value takes as long as moving this many bytes.
inline constexpr int kRandomCostBytes = 32;
/// Multiplications up to which OpenBLAS uses one thread of its own accord.
inline constexpr double kSerialGemmWork = 262144;
inline constexpr double kSerialGemvWork = 8192;
/// In a batch, a smaller product is not worth sharing among threads.
inline constexpr double kSharedGemmWork = 1 << 22;

// These also fix the order of additions.

/// Values that a lane adds before its state is merged with others.
inline constexpr int kRowRunSteps = 16;
inline constexpr int kColumnRunRows = 32;
/// Longer rows are cut into chunks, which threads may share.
inline constexpr int64_t kRowChunkCols = 32768;
/// The most rows of a padded matrix that are reduced to one state in one task.
inline constexpr int64_t kWholeTaskRows = 4096;
/// Rows up to this long take one lane each.
inline constexpr int kLaneRowCols = 4;
/// Narrower packed matrices of at least kFoldElements are folded to at least this width.
inline constexpr int64_t kFoldCols = 128;
inline constexpr int64_t kFoldElements = 16384;
/// Shorter rows are reduced and mapped one to a lane, if there are enough or they are under a
/// block.
inline constexpr int64_t kTurnedCols = 96;
/// Longer rows are reduced and mapped in pieces: if there are few, then if there are many.
inline constexpr int64_t kFewRows = 16;
inline constexpr int64_t kFewRowsWholeCols = 32768;
inline constexpr int64_t kWholeCols = 65536;
inline constexpr int64_t kPieceCols = 4096;
/// The ranges of rows that have column sums of their own, unless each would have fewer rows or more
/// runs than this.
inline constexpr int64_t kSumTasks = 64;
inline constexpr int64_t kLeastSumTaskRows = 16;
inline constexpr int64_t kMostSumTaskRuns = 32;
/// The square blocks in which a 16-bit product is widened.
inline constexpr int64_t kBlockSide = 1024;
/// The blocks for an output with a side under the first.
inline constexpr int kThinProductSide = 16;
inline constexpr int64_t kThinBlockCols = 8192;
inline constexpr int64_t kThinBlockElements = 65536;

}  // namespace hl::cpu::tuning
