// Steps that the row and column kernels share.
#pragma once

#include "hl/cuda/pack.cuh"
#include "hl/ops/reduction.h"

namespace hl::gpu {

/// Up to Width consecutive elements of one row of each input.
template <class R, int Width, bool Aligned>
class InputPacks {
 public:
  using State = typename R::State;

  /// `available` is how many elements follow from `col`; with 0 or fewer, nothing is loaded.
  __device__ HL_INLINE void fetch(const ReduceArgs& args, uint32_t row, uint32_t col,
                                  int available) {
    count_ = available < Width ? available : Width;
    if (count_ <= 0) return;
#pragma unroll
    for (int i = 0; i < R::kInputs; ++i) {
      const Source& source = args.sources[i];
      windows_[i].fetch(source, source.data + row * source.row_step + col * sizeof(Element), count_);
    }
  }

  /// Adds each element to state_of(lane), as element index_of(lane).
  template <class StateOf, class IndexOf>
  __device__ HL_INLINE void add(R& reduction, StateOf state_of, IndexOf index_of) const {
    if (count_ <= 0) return;
    const auto a = windows_[0].get().widen();
    [[maybe_unused]] const auto b = windows_[R::kInputs - 1].get().widen();
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      if (!Aligned && lane >= count_) continue;
      State& state = state_of(lane);
      if constexpr (R::kInputs == 1) {
        state = reduction.add(state, index_of(lane), a.at[lane]);
      } else {
        state = reduction.add(state, index_of(lane), a.at[lane], b.at[lane]);
      }
    }
  }

 private:
  using Element = typename R::Element;
  Window<Element, Width, Aligned> windows_[R::kInputs];
  int count_;
};

template <class R>
__device__ HL_INLINE void save_result(R& reduction, const ReduceArgs& args, uint32_t result,
                                      typename R::State state, uint32_t count) {
  auto& dst = static_cast<typename R::Dst*>(args.dst)[result * args.dst_step];
  dst = reduction.save(dst, state, static_cast<int>(count));
}

/// Called by a whole block after it has written its partial states. True in the last of the blocks
/// that share blockIdx.x, which may then read all of theirs. The ticket wraps back to zero.
__device__ HL_INLINE bool last_part_to_finish(const ReduceArgs& args) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(args.tickets + blockIdx.x, gridDim.y - 1) == gridDim.y - 1;
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}

/// Shared memory for states, which may have constructors.
template <class State, int Count>
__device__ HL_INLINE State* shared_states() {
  struct alignas(alignof(State) > kPackBytes ? alignof(State) : kPackBytes) Storage {
    char bytes[Count * sizeof(State)];
  };
  __shared__ Storage storage;
  return reinterpret_cast<State*>(storage.bytes);
}

/// Compiles to nothing. Reduction lets host-only functors through for the CPU's sake; calling them
/// from device code here makes leaving out HL_HOST_DEVICE a compile error.
template <class R>
__device__ HL_INLINE void require_device_functors(R& r) {
  if (blockDim.x != 0) return;
  __builtin_unreachable();
  typename R::Compute x{};
  typename R::Value value{};
  typename R::State state = r.init();
  compute_t<typename R::Dst> stored{};
  if constexpr (R::kInputs == 1) r.op(x);
  if constexpr (R::kInputs == 2) r.op(x, x);
  if constexpr (R::kPlainInit) r.agg.init();
  if constexpr (!R::kPlainInit) r.agg.template init<typename R::Value>();
  if constexpr (R::kWantsIndex) r.agg(state, value, 0);
  if constexpr (!R::kWantsIndex) r.agg(state, value);
  if constexpr (R::kHasMerge) r.agg.merge(state, state);
  if constexpr (R::kFinishWantsCount) r.agg.finish(state, 0);
  if constexpr (R::kHasFinish && !R::kFinishWantsCount) r.agg.finish(state);
  r.saver(stored, stored);
}

}  // namespace hl::gpu
