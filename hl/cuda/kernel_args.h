// What the planners on the host hand to the kernels.
#pragma once

#include "hl/core/divisor.h"

namespace hl::gpu {

using detail::Divisor;

/// The widest access that a thread can make.
inline constexpr int kPackBytes = 16;
inline constexpr int kBlockThreads = 256;
/// A thread that only writes has so little to do that starting blocks would take longer.
inline constexpr int kFillThreads = 512;
inline constexpr int kWarpThreads = 32;

/// The threads that are sure to run at the same time, and so may wait for each other.
enum class Together { block, cluster, grid };

/// How an apply kernel cuts the matrix into packs, which are aligned to the primary output.
enum class Tiling {
  aligned,  // Every pack of every operand is whole and aligned.
  flat,     // Packs follow the elements in order, over the ends of rows.
  by_row,   // Packs restart on each row.
};

struct ApplySource {
  char* data;
  int64_t row_step;    // In bytes, as are the next three. Fits 32 bits unless the tiling is by_row.
  int32_t col_step;    // 0 broadcasts a column.
  int32_t wrap;        // From just past a row's end to the next row's start.
  uint32_t lookahead;  // To the pack to prefetch for a later thread; 0 for no prefetching.
  bool in_phase;       // Every whole pack is aligned and consecutive.
  uint32_t guard;      // If nonzero, never store: report a change with this fault code.
};

/// How an apply kernel's threads find their packs.
struct ApplyShape {
  uint32_t cols;
  uint32_t elements;
  uint32_t packs;
  // The first wave of threads prefetches its own packs; later ones, those of the next wave.
  uint32_t first_wave_packs;
  uint32_t prefetching_packs;
  bool broadcasts_column;
  Divisor divisor;  // The packs a row if the tiling is by_row, else cols.
  // Row i of the primary output starts (lead + i * lead_step) elements into a pack.
  uint32_t lead;
  uint32_t lead_step;
  // Counts the row ends within a pack: min(cols, width), and 2^16 over that, rounded up.
  uint32_t wrap_period;
  uint32_t wrap_rate;
  uint32_t* fault;
};

template <int Count>
struct ApplyArgs {
  ApplyShape shape;
  ApplySource sources[Count];
};

struct ReduceSource {
  const char* data;
  int64_t row_step;  // In bytes.
  // From an address in this range, a window's aligned packs do not stick out of the operand.
  uintptr_t first_safe;
  uintptr_t last_safe;
};

/// What the reducing kernels have in common.
struct ReduceArgs {
  ReduceSource sources[2];
  uint32_t rows;
  uint32_t cols;
  void* dst;
  int64_t dst_step;
  int dst_size;
  // The reduced axis is cut into gridDim.y parts this long. With several, blocks leave their
  // states in `partials`, and the last to take a ticket merges them.
  uint32_t part_length;
  void* partials;
  uint32_t* tickets;
};

struct RowArgs : ReduceArgs {
  int log_lanes;  // 2^log_lanes threads share a row.
};

/// The column kernel takes a full pack, unless that many states would not fit a thread's share of
/// shared memory.
HL_HOST_DEVICE constexpr int column_width(int full_width, int state_bytes) {
  constexpr int kSharedBytesAThread = 128;
  int width = full_width;
  while (width * state_bytes > kSharedBytesAThread) width /= 2;
  return width;
}

/// `fold` rows of a narrow packed matrix may be read as one. `rows` and `cols` describe the folded
/// matrix, whose last row may be short.
struct ColumnArgs : ReduceArgs {
  uint32_t fold;
  uint32_t last_row_cols;
  uint32_t true_rows;
  Divisor true_cols;
  Divisor tile_packs;  // A block is this many threads wide,
  uint32_t row_lanes;  // and this many high.
};

/// The sources are dy and x.
struct BiasArgs : ColumnArgs {
  char* dx;
  int64_t dx_row_step;  // In bytes.
  const void* bias;
  bool aligned;  // Every row of the three matrices starts on a pack.
};

/// A row past 2^31 elements is read as many, of which the last may be short.
struct WholeArgs : ReduceArgs {
  int64_t count;
  uint32_t last_row_cols;
  Divisor lanes;       // A block is this many threads wide,
  uint32_t row_lanes;  // and this many high.
  // From one of a thread's packs to the next: down the rows, or along one.
  uint32_t rows_apart;
  uint32_t cols_apart;
  uint32_t tile_rows;
  uint32_t tile_cols;
  Divisor tiles_across;
  uint32_t tiles;
};

}  // namespace hl::gpu
