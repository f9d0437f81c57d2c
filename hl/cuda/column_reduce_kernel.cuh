// The column kernel. A block takes a tile of columns, each thread a pack of them on every so-many
// rows. The threads' states then form a small matrix in shared memory, which is halved to one row.
#pragma once

#include "hl/cuda/overlap.cuh"
#include "hl/cuda/reduce_steps.cuh"
#include "hl/cuda/tuning.h"

namespace hl::gpu {

/// A full pack, unless that many states would not fit a thread's share of shared memory.
template <class R, int Full = kPackBytes / sizeof(typename R::Element),
          int Fitting = (sizeof(typename R::State) <= 16   ? 8
                         : sizeof(typename R::State) <= 32 ? 4
                                                           : 2)>
inline constexpr int kColumnWidth = Full < Fitting ? Full : Fitting;

/// Called by a whole block: merges rows x cols states, just written, into their first row.
template <class R>
__device__ HL_INLINE void merge_rows(R& reduction, typename R::State* states, uint32_t rows,
                                     uint32_t cols) {
  __syncthreads();
  while (rows > 1) {
    const uint32_t kept = (rows + 1) / 2;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < (rows - kept) * cols; i += kBlockThreads) {
      states[i] = reduction.merge(states[i], states[i + kept * cols]);
    }
    rows = kept;
    __syncthreads();
  }
}

/// Adds this thread's rows of the block's part to `totals`, for the pack at `col`.
template <class R, int Width, bool Aligned>
__device__ HL_INLINE void sweep_rows(R& reduction, const ColumnArgs& args, uint32_t row_lane,
                                     uint32_t col, typename R::State (&totals)[Width]) {
  using State = typename R::State;
  constexpr int kRows = tuning::kColumnRowsAtOnce;
  // Starting afresh after this many rows keeps the chains of additions short.
  constexpr int kRunRows = 32;
  const uint32_t begin = blockIdx.y * args.part_length;
  const uint32_t end = ::min(begin + args.part_length, args.rows);
  for (uint32_t row = begin + row_lane; row < end;) {
    State run[Width];
#pragma unroll
    for (State& state : run) state = reduction.init();
    const uint32_t run_end = ::min(row + kRunRows * args.row_lanes, end);
#pragma unroll 1
    for (; row < run_end; row += kRows * args.row_lanes) {
      InputPacks<R, Width, Aligned> packs[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const uint32_t at = row + i * args.row_lanes;
        const uint32_t cols = !Aligned && at == args.rows - 1 ? args.last_row_cols : args.cols;
        packs[i].fetch(args, at, col, at < end ? static_cast<int>(cols - col) : 0);
      }
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const uint32_t first = (row + i * args.row_lanes) * args.fold;
        packs[i].add(
            reduction, [&](int lane) -> State& { return run[lane]; },
            [&](int lane) { return static_cast<int>(first + args.true_cols.divide(col + lane)); });
      }
    }
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) totals[lane] = reduction.merge(totals[lane], run[lane]);
  }
}

/// Loads gridDim.y rows of `cols` partial states, merging as it goes, into as many rows of
/// `states` as the block has room for. Returns that number.
template <class R, int Width>
__device__ HL_INLINE uint32_t load_partials(R& reduction, const typename R::State* partials,
                                            uint32_t cols, typename R::State* states) {
  const uint32_t rows = ::min(kBlockThreads * Width / cols, gridDim.y);
  typename R::State merged[Width];
#pragma unroll
  for (auto& state : merged) state = reduction.init();
#pragma unroll 4
  for (uint32_t first = 0; first < gridDim.y * cols; first += rows * cols) {
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      const uint32_t at = first + threadIdx.x + i * kBlockThreads;
      merged[i] = reduction.merge(merged[i], at < gridDim.y * cols ? partials[at] : reduction.init());
    }
  }
#pragma unroll
  for (int i = 0; i < Width; ++i) states[threadIdx.x + i * kBlockThreads] = merged[i];
  return rows;
}

template <class R, bool Aligned>
__global__ void __launch_bounds__(kBlockThreads) column_kernel(R reduction, const ColumnArgs args) {
  require_device_functors(reduction);
  using State = typename R::State;
  constexpr int kWidth = kColumnWidth<R>;
  const uint32_t row_lane = args.tile_packs.divide(threadIdx.x);
  const uint32_t tile_cols = args.tile_packs.value * kWidth;
  const uint32_t first_col = blockIdx.x * tile_cols;
  const uint32_t col = first_col + threadIdx.x * kWidth - row_lane * tile_cols;
  wait_for_previous_kernel();

  State totals[kWidth];
#pragma unroll
  for (State& state : totals) state = reduction.init();
  if (row_lane < args.row_lanes && col < args.cols) {
    sweep_rows<R, kWidth, Aligned>(reduction, args, row_lane, col, totals);
  }
  State* states = shared_states<State, kBlockThreads * kWidth>();
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) states[threadIdx.x * kWidth + lane] = totals[lane];
  // A folded matrix has one tile, and each row of its states is `fold` rows of true columns.
  const uint32_t cols = args.fold > 1 ? args.true_cols.value : tile_cols;
  merge_rows(reduction, states, args.row_lanes * args.fold, cols);

  if (gridDim.y > 1) {
    State* partials = static_cast<State*>(args.partials) + blockIdx.x * gridDim.y * cols;
    for (uint32_t i = threadIdx.x; i < cols; i += kBlockThreads) {
      partials[blockIdx.y * cols + i] = states[i];
    }
    if (!last_part_to_finish(args)) return;
    merge_rows(reduction, states, load_partials<R, kWidth>(reduction, partials, cols, states), cols);
  }
  const uint32_t results = ::min(cols, args.true_cols.value - first_col);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < results; i += kBlockThreads) {
    save_result(reduction, args, first_col + i, states[i], args.true_rows);
  }
}

}  // namespace hl::gpu
