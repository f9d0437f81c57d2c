// Merges the states of the threads that share a row, and gives each of them the very same total.
#pragma once

#include "hl/cuda/row_map_moves.cuh"
#include "hl/cuda/row_reduce_kernel.cuh"

namespace hl::gpu {

/// For groups of `lanes` threads, at most a warp.
template <class State>
__device__ HL_INLINE State first_of_group(State state, int lanes) {
  uint32_t words[(sizeof(State) + 3) / 4] = {};
  memcpy(words, &state, sizeof(State));
#pragma unroll
  for (uint32_t& word : words) word = __shfl_sync(~0U, word, 0, lanes);
  memcpy(&state, words, sizeof(State));
  return state;
}

/// Steps is a RowSteps, whose state is the largest that passes through here.
template <class Steps>
class Exchange {
 public:
  using Summary = typename Steps::State;

  __device__ HL_INLINE explicit Exchange(const RowMapShape& shape) : shape_(shape) {}

  /// For groups of `lanes` threads. Called by the whole block, and for each Array at most once
  /// between two barriers.
  template <int Array, class A, class State = typename A::State>
  __device__ HL_INLINE State share_in_block(A& aggregation, State state, int lanes) const {
    if (lanes == 1) return state;
    if (lanes > kWarpThreads) {
      const uint32_t warp = threadIdx.x / kWarpThreads;
      auto* of_warp = reinterpret_cast<State*>(array(Array));
      state = merge_in_warp(aggregation, state, kWarpThreads);
      if (threadIdx.x % kWarpThreads == 0) of_warp[warp] = state;
      __syncthreads();
      lanes /= kWarpThreads;
      state = of_warp[(warp & -lanes) + (threadIdx.x & (lanes - 1))];
    }
    return first_of_group(merge_in_warp(aggregation, state, lanes), lanes);
  }

  /// Called by the blocks that share a tile, each with its own summary in every thread.
  __device__ HL_INLINE Summary share_among_parts(Steps& steps, Summary own) {
    const uint32_t parts = gridDim.x;
    const uint32_t lanes = 1U << shape_.log_lanes;
    const uint32_t group = threadIdx.x >> shape_.log_lanes;
    const bool leads = (threadIdx.x & (lanes - 1)) == 0;
    // With few parts, each warp merges all of them.
    const uint32_t readers =
        parts <= kWarpThreads ? 1U << (32 - __clz(static_cast<int>(parts - 1))) : lanes;
    const uint32_t first = threadIdx.x & (readers - 1);
    Summary total = steps.init();
    if (in_cluster()) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
      Summary* published = array(kExchangeArrays - 1) + group;
      if (leads) *published = own;
#if __CUDACC_VER_MAJOR__ >= 13
      // The barrier's own fence would also wait for the block's stores to global memory.
      asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
      asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
#else
      asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
#endif
      asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
      if (first < parts)
        total = *static_cast<Summary*>(__cluster_map_shared_rank(published, first));
#endif
    } else {
      // A block may be one tile ahead of another, but not two.
      auto* published = static_cast<Summary*>(shape_.partials) +
                        ((blockIdx.y * 2 + meetings_ % 2) * shape_.tile_rows + group) * parts;
      if (leads) published[blockIdx.x] = own;
      meet();
#pragma unroll 1
      for (uint32_t i = first; i < parts; i += readers) total = steps.merge(total, published[i]);
    }
    total = share_in_block<kExchangeArrays - 2>(steps, total, static_cast<int>(readers));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    if (in_cluster()) asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
#endif
    return total;
  }

  /// No block of a cluster may change or give up its shared memory while another reads it.
  __device__ HL_INLINE void end_tile() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    if (in_cluster()) asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
#endif
  }

  /// The last block to come leaves both of the slot's tickets zero.
  __device__ HL_INLINE void end_kernel() const {
    if (shape_.together != Together::grid || threadIdx.x != 0) return;
    const uint32_t last = gridDim.x - 1;
    if (atomicInc(tickets() + 1, last) == last) *tickets() = 0;
  }

 private:
  __device__ HL_INLINE bool in_cluster() const { return shape_.together == Together::cluster; }

  __device__ HL_INLINE uint32_t* tickets() const {
    return shape_.tickets + blockIdx.y * kTicketsASlot;
  }

  __device__ HL_INLINE static Summary* array(int index) {
    return reinterpret_cast<Summary*>(shared_memory()) + index * (blockDim.x / kWarpThreads);
  }

  __device__ HL_INLINE static uint32_t acquire(const uint32_t* ticket) {
    uint32_t value;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(ticket) : "memory");
    return value;
  }

  __device__ HL_INLINE void meet() {
    const uint32_t all = ++meetings_ * gridDim.x;
    __syncthreads();
    if (threadIdx.x == 0) {
      asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(tickets()) : "memory");
      while (static_cast<int>(acquire(tickets()) - all) < 0) {
      }
    }
    __syncthreads();
  }

  const RowMapShape& shape_;
  uint32_t meetings_ = 0;
};

}  // namespace hl::gpu
