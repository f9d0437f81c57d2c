// The column kernel. A block takes a tile of columns, each thread a pack of them on every so-many
// rows. The threads' states then form a small matrix in shared memory, which is merged to one row.
#pragma once

#include "hl/cuda/overlap.cuh"
#include "hl/cuda/reduce_steps.cuh"
#include "hl/cuda/tuning.h"

namespace hl::gpu {

/// Starting afresh after this many rows keeps a thread's chains of additions short.
inline constexpr int kRunRows = 32;

template <class R, class State = typename R::State>
inline constexpr int kColumnWidth = column_width(kPackWidth<R>, sizeof(State));

template <class R>
HL_HOST_DEVICE constexpr tuning::Occupancy column_occupancy(bool aligned) {
  return tuning::columns(aligned, kColumnWidth<R> * sizeof(typename R::State));
}

/// Merges up to Count of states[first], states[first + step] and so on, before `end`.
template <int Count, class R>
__device__ HL_INLINE typename R::State merge_strided(R& reduction, const typename R::State* states,
                                                     uint32_t first, uint32_t step, uint32_t end) {
  if constexpr (Count == 1) {
    return first < end ? states[first] : reduction.init();
  } else {
    return reduction.merge(
        merge_strided<Count / 2>(reduction, states, first, 2 * step, end),
        merge_strided<Count / 2>(reduction, states, first + step, 2 * step, end));
  }
}

/// Called by a whole block: merges rows x cols states, just written, into their first row.
template <class R>
__device__ HL_INLINE void merge_rows(R& reduction, typename R::State* states, uint32_t rows,
                                     uint32_t cols) {
  constexpr uint32_t kFanIn = 8;
  __syncthreads();
  while (rows > 1) {
    const uint32_t kept = (rows + kFanIn - 1) / kFanIn;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < kept * cols; i += kBlockThreads) {
      states[i] = merge_strided<kFanIn>(reduction, states, i, kept * cols, rows * cols);
    }
    rows = kept;
    __syncthreads();
  }
}

/// Adds the pack at `col` of a round of rows, row_lanes apart from `row`, as far as `end`.
template <bool Aligned, bool Complete, class R, int Width>
__device__ HL_INLINE void add_rows(R& reduction, const ColumnArgs& args, uint32_t row, uint32_t col,
                                   uint32_t end, typename R::State (&states)[Width]) {
  using Rows = Round<R, Width, Aligned ? Fetch::aligned : Fetch::shifted,
                     column_occupancy<R>(Aligned).loads, Complete>;
  const Rows packs(args, row, col, args.row_lanes, 0, [&](int i) {
    const uint32_t at = row + i * args.row_lanes;
    const uint32_t cols = !Complete && at == args.rows - 1 ? args.last_row_cols : args.cols;
    return Complete || at < end ? static_cast<int>(cols - col) : 0;
  });
#pragma unroll
  for (int i = 0; i < Rows::kPacks; ++i) {
    const uint32_t first = (row + i * args.row_lanes) * args.fold;
    packs.add(
        reduction, i, [&](int lane) -> typename R::State& { return states[lane]; },
        [&](int lane) { return static_cast<int>(first + args.true_cols.divide(col + lane)); });
  }
}

/// Reduces this thread's rows of the block's part into `totals`, which stay out of registers.
template <bool Aligned, int Width, class R>
__device__ HL_INLINE void sweep_rows(R& reduction, const ColumnArgs& args, uint32_t row_lane,
                                     uint32_t col, typename R::State* totals) {
  const uint32_t round_rows = column_occupancy<R>(Aligned).loads / R::kInputs * args.row_lanes;
  uint32_t start = blockIdx.y * args.part_length;
  const uint32_t end = ::min(start + args.part_length, args.rows);
  const uint32_t whole_end = args.last_row_cols == args.cols ? end : ::min(end, args.rows - 1);
  const uint32_t begin = start;
  do {
    const bool first_run = start == begin;
    typename R::State run[Width];
#pragma unroll
    for (auto& state : run) state = reduction.init();
    const uint32_t run_end = start + kRunRows * args.row_lanes;
#pragma unroll 1
    for (; start + round_rows <= ::min(run_end, whole_end); start += round_rows) {
      add_rows<Aligned, true>(reduction, args, start + row_lane, col, end, run);
    }
    if (start < ::min(run_end, end)) {
      add_rows<Aligned, false>(reduction, args, start + row_lane, col, end, run);
      start = end;
    }
    if (!first_run) {
#pragma unroll
      for (int lane = 0; lane < Width; ++lane) run[lane] = reduction.merge(totals[lane], run[lane]);
    }
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) totals[lane] = run[lane];
  } while (start < end);
}

/// Saves a thread's states with one store, if the destination allows. Returns whether it did.
template <int Width, class Dst, class R>
__device__ HL_INLINE bool save_pack(R& reduction, const ColumnArgs& args, uint32_t col,
                                    const typename R::State* states) {
  if constexpr (is_element_v<Dst> && Width > 1 && sizeof(Dst) * Width <= kPackBytes) {
    using Results = Pack<Dst, Width>;
    if (reinterpret_cast<uintptr_t>(args.dst) % sizeof(Results) != 0) return false;
    char* address = static_cast<char*>(args.dst) + col * sizeof(Dst);
    auto values = (reduction.reads_old() ? Results::load(address) : Results{}).widen();
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      values.at[lane] =
          reduction.save(values.at[lane], states[lane], static_cast<int>(args.true_rows));
    }
    Results::narrow(values).store(address);
    return true;
  } else {
    return false;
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
  constexpr int kFanIn = sizeof(merged) <= 16 ? 8 : (sizeof(merged) <= 32 ? 4 : 1);
#pragma unroll 1
  for (uint32_t first = threadIdx.x; first < gridDim.y * cols; first += kFanIn * rows * cols) {
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      merged[i] = reduction.merge(
          merged[i], merge_strided<kFanIn>(reduction, partials, first + i * kBlockThreads,
                                           rows * cols, gridDim.y * cols));
    }
  }
#pragma unroll
  for (int i = 0; i < Width; ++i) states[threadIdx.x + i * kBlockThreads] = merged[i];
  return rows;
}

/// A kernel's whole work. sweep(row_lane, col, totals) waits for the previous kernel, and reduces a
/// thread's rows of the Width columns from `col`.
template <int Width, class R, class Sweep>
__device__ HL_INLINE void reduce_tile(R& reduction, const ColumnArgs& args, Sweep sweep) {
  using State = typename R::State;
  const uint32_t row_lane = args.tile_packs.divide(threadIdx.x);
  const uint32_t tile_cols = args.tile_packs.value * Width;
  const uint32_t first_col = blockIdx.x * tile_cols;
  const uint32_t col = first_col + threadIdx.x * Width - row_lane * tile_cols;

  State* states = shared_states<State, kBlockThreads * Width>();
  State* totals = states + threadIdx.x * Width;
  if (row_lane < args.row_lanes && col < args.cols) {
    sweep(row_lane, col, totals);
  } else {
    wait_for_previous_kernel();
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) totals[lane] = reduction.init();
  }
  // With few rows there is nothing to merge, and results are a large part of the traffic.
  const bool finished = args.tile_packs.value == kBlockThreads && gridDim.y == 1;
  if (finished && first_col + tile_cols <= args.cols &&
      (stores_float_instead<R>(args)
           ? save_pack<Width, compute_t<typename R::Dst>>(reduction, args, col, totals)
           : save_pack<Width, typename R::Dst>(reduction, args, col, totals))) {
    return;
  }
  // A folded matrix has one tile, and each row of its states is `fold` rows of true columns.
  const uint32_t cols = args.fold > 1 ? args.true_cols.value : tile_cols;
  merge_rows(reduction, states, args.row_lanes * args.fold, cols);

  if (gridDim.y > 1) {
    State* partials = static_cast<State*>(args.partials) + blockIdx.x * gridDim.y * cols;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < cols; i += kBlockThreads) {
      partials[blockIdx.y * cols + i] = states[i];
    }
    if (!last_part_to_finish(args)) return;
    merge_rows(reduction, states, load_partials<R, Width>(reduction, partials, cols, states), cols);
  }
  const uint32_t results = ::min(cols, args.true_cols.value - first_col);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < results; i += kBlockThreads) {
    save_result(reduction, args, first_col + i, states[i], args.true_rows);
  }
}

template <class R, bool Aligned>
__global__ void __launch_bounds__(kBlockThreads, column_occupancy<R>(Aligned).blocks)
    column_kernel(R reduction, const ColumnArgs args) {
  require_device_functors(reduction);
  constexpr int kWidth = kColumnWidth<R>;
  reduce_tile<kWidth>(reduction, args,
                      [&](uint32_t row_lane, uint32_t col, typename R::State* totals) {
                        wait_for_previous_kernel();
                        sweep_rows<Aligned, kWidth>(reduction, args, row_lane, col, totals);
                      });
}

}  // namespace hl::gpu
