// What the planner hands to the kernels that reduce each row and then map it.
#pragma once

#include "hl/cuda/kernel_args.h"

namespace hl::gpu {

inline constexpr int kMostThreads = 1024;

/// The threads of the kernel with spans that must fit a multiprocessor, which caps their registers.
HL_HOST_DEVICE constexpr int span_threads(bool has_sums) { return has_sums ? 512 : kMostThreads; }

// The same for the kernels with packs in registers, as the largest block and the number of those.
HL_HOST_DEVICE constexpr int pack_threads(bool has_sums) { return has_sums ? 512 : kBlockThreads; }
HL_HOST_DEVICE constexpr int pack_blocks(bool has_sums, int operands) {
  if (has_sums) return 1;
  return operands <= 2 ? 4 : (operands <= 5 ? 3 : 2);
}

/// The most in a thread's registers, of each operand.
HL_HOST_DEVICE constexpr int packs_a_thread(bool aligned, int element_bytes, bool has_sums) {
  if (aligned) return has_sums && element_bytes == 2 ? 2 : 4;
  return element_bytes == 2 ? 1 : 2;
}

/// The arrays of states, one for each warp, with which shared memory begins.
inline constexpr int kExchangeArrays = 4;
/// The blocks that share a tile count their meetings in one ticket, and their ends in the next.
inline constexpr int kTicketsASlot = 8;

/// How packs, which are counted from the start of a row, reach an operand's memory.
enum class Route : char {
  aligned,
  unaligned,
  by_words,     // An unaligned input that whole warps copy to shared memory 4 or 8 bytes at a time.
  repeated,     // An input of one column.
  staged_rows,  // An output goes through shared memory, and from there in aligned packs.
  staged_warp,  // The same for a packed output, with all of a warp's rows as one run.
};

struct RowMapOperand : ReduceSource {
  int64_t slot_step;  // In bytes, from one of a block's tiles to its next.
  uint32_t shared;    // Where its part of shared memory starts,
  uint32_t pitch;     // and how much each team has of that; 0 if the operand has none.
  Route route;
  char element_size;
  bool prefetched;
};

/// A tile is the rows that a block has at one time. A row is cut into pieces, several blocks may
/// share it, and each of them visits `chunks` pieces in turn. A piece is cut into spans, each for a
/// team of threads, which is a warp or less.
struct RowMapShape {
  uint32_t rows;
  uint32_t cols;
  int log_lanes;  // 2^log_lanes threads share a piece,
  int log_team;   // and 2^log_team a span.
  uint32_t tile_rows;
  uint32_t slot_rows;          // From one of a block's tiles to its next.
  uint32_t lookahead;          // The rows from a tile to the one that it prefetches; 0 for none.
  uint32_t prefetching_slots;  // The blocks that start at once prefetch their own first tile.
  uint32_t span_cols;
  uint32_t piece_cols;
  uint32_t pieces;
  uint32_t chunks;
  Together together;
  void* partials;
  uint32_t* tickets;
  int ignored_label;
  uint32_t label_fault;
  uint32_t* fault;
};

template <int Count>
struct RowMapArgs {
  RowMapShape shape;
  RowMapOperand operands[Count];
};

}  // namespace hl::gpu
