// The row kernels. From one thread to several blocks share a row. Packs are counted from the start
// of the row, not from an aligned address, so the result does not depend on where the row lies.
#pragma once

#include "hl/cuda/overlap.cuh"
#include "hl/cuda/reduce_steps.cuh"
#include "hl/cuda/tuning.h"

namespace hl::gpu {

template <class R>
HL_HOST_DEVICE constexpr tuning::Occupancy long_rows() {
  return tuning::long_rows(kPackBytes / kPackWidth<R>, R::kInputs);
}

/// A larger state needs more registers, and so leaves room for fewer blocks.
template <class R>
HL_HOST_DEVICE constexpr int row_blocks(tuning::Occupancy wanted) {
  if (sizeof(typename R::State) > 16) return 2;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
  constexpr bool kRoomForFour = true;  // Its multiprocessors hold only 1024 threads.
#else
  constexpr bool kRoomForFour = sizeof(typename R::State) > 4;
#endif
  return kRoomForFour && wanted.blocks > 4 ? 4 : wanted.blocks;
}

template <class State>
__device__ HL_INLINE State shuffle_down(State state, int distance) {
  uint32_t words[(sizeof(State) + 3) / 4] = {};
  memcpy(words, &state, sizeof(State));
#pragma unroll
  for (uint32_t& word : words) word = __shfl_down_sync(~0U, word, distance);
  memcpy(&state, words, sizeof(State));
  return state;
}

/// Merges each group of `lanes` threads, at most a warp, into its first.
template <class R>
__device__ HL_INLINE typename R::State merge_in_warp(R& reduction, typename R::State state,
                                                     int lanes) {
  for (int distance = 1; distance < lanes; distance *= 2) {
    state = reduction.merge(state, shuffle_down(state, distance));
  }
  return state;
}

/// The same for groups of up to a block.
template <class R>
__device__ HL_INLINE typename R::State merge_in_block(R& reduction, typename R::State state,
                                                      int lanes) {
  if (lanes <= kWarpThreads) return merge_in_warp(reduction, state, lanes);
  constexpr int kWarps = kBlockThreads / kWarpThreads;
  auto* of_warp = shared_states<typename R::State, kWarps>();
  const uint32_t warp = threadIdx.x / kWarpThreads;
  const uint32_t lane = threadIdx.x % kWarpThreads;
  state = merge_in_warp(reduction, state, kWarpThreads);
  if (lane == 0) of_warp[warp] = state;
  __syncthreads();
  if ((threadIdx.x & (lanes - 1)) >= kWarpThreads) return state;
  return merge_in_warp(reduction, of_warp[(warp + lane) % kWarps], lanes / kWarpThreads);
}

template <class R, class Packs>
__device__ HL_INLINE void add_to_row(R& reduction, const Packs& packs, int i, uint32_t col,
                                     typename R::State& state) {
  packs.add(
      reduction, i, [&](int /*lane*/) -> typename R::State& { return state; },
      [&](int lane) { return static_cast<int>(col + lane); });
}

/// For rows of at most half a pack. A thread takes many, and loads their elements one by one.
template <class R>
__global__ void __launch_bounds__(kBlockThreads) tiny_row_kernel(R reduction, const RowArgs args) {
  constexpr int kRows = tuning::kTinyRowsAThread;
  const uint32_t first_row = blockIdx.x * kBlockThreads * kRows + threadIdx.x;
  typename R::State states[kRows];
#pragma unroll
  for (auto& state : states) state = reduction.init();
  wait_for_previous_kernel();

#pragma unroll 1
  for (uint32_t col = 0; col < args.cols; ++col) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const uint32_t row = ::min(first_row + i * kBlockThreads, args.rows - 1);
      const auto element = [&](const ReduceSource& source) -> typename R::Compute {
        return reinterpret_cast<const typename R::Element*>(source.data +
                                                            row * source.row_step)[col];
      };
      states[i] = reduction.add(states[i], static_cast<int>(col), element(args.sources[0]),
                                element(args.sources[R::kInputs - 1]));
    }
  }
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const uint32_t row = first_row + i * kBlockThreads;
    if (row < args.rows) save_result(reduction, args, row, states[i], args.cols);
  }
}

/// For rows of one pack a thread, which then takes several rows to keep enough loads in flight.
template <class R>
__global__ void __launch_bounds__(kBlockThreads, row_blocks<R>(tuning::kShortRows))
    short_row_kernel(R reduction, const RowArgs args) {
  require_device_functors(reduction);
  using Rows = Round<R, kPackWidth<R>, Fetch::shifted, tuning::kShortRows.loads>;
  const uint32_t col = (threadIdx.x & ((1 << args.log_lanes) - 1)) * kPackWidth<R>;
  const uint32_t groups = kBlockThreads >> args.log_lanes;
  const uint32_t first_row = blockIdx.x * groups * Rows::kPacks + (threadIdx.x >> args.log_lanes);
  wait_for_previous_kernel();

  const Rows packs(args, first_row, col, groups, 0, [&](int i) {
    return first_row + i * groups < args.rows ? static_cast<int>(args.cols - col) : 0;
  });
#pragma unroll
  for (int i = 0; i < Rows::kPacks; ++i) {
    const uint32_t row = first_row + i * groups;
    auto state = reduction.init();
    add_to_row(reduction, packs, i, col, state);
    if (args.log_lanes > 0) state = merge_in_warp(reduction, state, 2);
    if (col == 0 && row < args.rows) save_result(reduction, args, row, state, args.cols);
  }
}

/// Two or four narrow loads take half the registers of a shifted pair, and hit the same lines.
template <class R, class Element = typename R::Element>
inline constexpr Fetch kUnalignedFetch = is_16_bit_v<Element> ? Fetch::shifted : Fetch::lanes;

/// For a result that gridDim.y blocks share, each with its state in its first thread. True in the
/// last to finish, whose first thread then has the total.
template <class R>
__device__ HL_INLINE bool merge_parts(R& reduction, const ReduceArgs& args, uint32_t result,
                                      typename R::State& state) {
  auto* partials = static_cast<typename R::State*>(args.partials) + result * gridDim.y;
  if (threadIdx.x == 0) partials[blockIdx.y] = state;
  if (!last_part_to_finish(args)) return false;
  state = reduction.init();
  for (uint32_t part = threadIdx.x; part < gridDim.y; part += kBlockThreads) {
    state = reduction.merge(state, partials[part]);
  }
  state = merge_in_block(reduction, state, kBlockThreads);
  return true;
}

/// Adds a round of packs, `step` columns apart from `col`, as far as `end`.
template <bool Aligned, bool Complete, class R>
__device__ HL_INLINE typename R::State add_round(R& reduction, const RowArgs& args,
                                                 typename R::State total, uint32_t row,
                                                 uint32_t col, uint32_t step, uint32_t end) {
  using Packs = Round<R, kPackWidth<R>, Aligned ? Fetch::aligned : kUnalignedFetch<R>,
                      long_rows<R>().loads, Complete>;
  const Packs packs(args, row, col, 0, step, [&](int i) {
    return Complete ? kPackWidth<R> : static_cast<int>(end - col - i * step);
  });
  // A fresh state each round keeps the chains of additions short.
  auto state = reduction.init();
#pragma unroll
  for (int i = 0; i < Packs::kPacks; ++i) add_to_row(reduction, packs, i, col + i * step, state);
  return reduction.merge(total, state);
}

template <class R, bool Aligned>
__global__ void __launch_bounds__(kBlockThreads, row_blocks<R>(long_rows<R>()))
    row_kernel(R reduction, const RowArgs args) {
  using State = typename R::State;
  constexpr int kPacks = long_rows<R>().loads / R::kInputs;
  const int lanes = 1 << args.log_lanes;
  const uint32_t lane = threadIdx.x & (lanes - 1);
  const uint32_t row =
      blockIdx.x * (kBlockThreads >> args.log_lanes) + (threadIdx.x >> args.log_lanes);
  const uint32_t begin = blockIdx.y * args.part_length;
  const uint32_t end = row < args.rows ? ::min(begin + args.part_length, args.cols) : 0;
  const uint32_t step = lanes * kPackWidth<R>;
  wait_for_previous_kernel();

  State state = reduction.init();
  uint32_t start = begin;
  for (; start + kPacks * step <= end; start += kPacks * step) {
    state = add_round<Aligned, true>(reduction, args, state, row, start + lane * kPackWidth<R>,
                                     step, end);
  }
  if (start < end) {
    state = add_round<Aligned, false>(reduction, args, state, row, start + lane * kPackWidth<R>,
                                      step, end);
  }
  state = merge_in_block(reduction, state, lanes);

  if (gridDim.y > 1 && !merge_parts(reduction, args, row, state)) return;
  if (lane == 0 && row < args.rows) save_result(reduction, args, row, state, args.cols);
}

}  // namespace hl::gpu
