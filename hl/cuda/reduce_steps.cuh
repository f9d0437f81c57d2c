// Steps that the reducing kernels share.
#pragma once

#include "hl/cuda/pack.cuh"
#include "hl/cuda/user_code.cuh"
#include "hl/ops/reduction.h"

namespace hl::gpu {

template <class R, class Element = typename R::Element>
inline constexpr int kPackWidth = kPackBytes / sizeof(Element);

/// How a pack is loaded: in one piece, out of the two aligned ones around it, or lane by lane.
enum class Fetch { aligned, shifted, lanes };

/// The packs that a thread has in flight at once: `Loads` in all, shared among the inputs. In a
/// Complete round none is skipped, which saves most of the tests.
template <class R, int Width, Fetch kFetch, int Loads, bool Complete = false>
class Round {
 public:
  using State = typename R::State;
  static constexpr int kPacks = Loads / R::kInputs;

  /// Pack i starts at (row + i * rows_apart, col + i * cols_apart), and available(i) elements
  /// follow from there. With 0 or fewer, it is skipped.
  template <class Available>
  __device__ HL_INLINE Round(const ReduceArgs& args, uint32_t row, uint32_t col,
                             uint32_t rows_apart, uint32_t cols_apart, Available available) {
    const char* addresses[R::kInputs][kPacks];
    bool safe = kFetch != Fetch::lanes;
#pragma unroll
    for (int i = 0; i < kPacks; ++i)
      counts_[i] = ::min(Complete ? ::max(available(i), 1) : available(i), Width);
#pragma unroll
    for (int input = 0; input < R::kInputs; ++input) {
      const ReduceSource& source = args.sources[input];
      const char* address = source.data + row * source.row_step + col * sizeof(Element);
      safe &= reinterpret_cast<uintptr_t>(address) >= source.first_safe;
#pragma unroll
      for (int i = 0; i < kPacks; ++i) {
        addresses[input][i] = address;
        if (!Complete || i == kPacks - 1) {
          safe &= (counts_[i] <= 0) | (reinterpret_cast<uintptr_t>(address) <= source.last_safe);
        }
        address += rows_apart * source.row_step + cols_apart * sizeof(Element);
      }
    }
    if (safe) {
      load_windows(addresses);
    } else {
      load_lanes(addresses);
    }
  }

  /// Adds each element of pack i to state_of(lane), as element index_of(lane).
  template <class StateOf, class IndexOf>
  __device__ HL_INLINE void add(R& reduction, int i, StateOf state_of, IndexOf index_of) const {
    const auto a = packs_[0][i].widen();
    const auto b = packs_[R::kInputs - 1][i].widen();
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      if (lane >= counts_[i]) continue;
      State& state = state_of(lane);
      state = reduction.add(state, index_of(lane), a.at[lane], b.at[lane]);
    }
  }

 private:
  using Element = typename R::Element;
  using Addresses = const char * [R::kInputs][kPacks];

  template <class Body>
  __device__ HL_INLINE static void for_each_pack(Body body) {
#pragma unroll
    for (int k = 0; k < Loads; ++k) body(k % R::kInputs, k / R::kInputs);
  }

  __device__ HL_INLINE void load_windows(const Addresses& addresses) {
    Window<Element, Width, kFetch == Fetch::aligned> windows[R::kInputs][kPacks];
    for_each_pack(
        [&](int input, int i) { windows[input][i].load(addresses[input][i], counts_[i]); });
    for_each_pack([&](int input, int i) { packs_[input][i] = windows[input][i].get(); });
  }

  // Also for the ends of an operand, past which a window would read.
  __device__ HL_INLINE void load_lanes(const Addresses& addresses) {
    for_each_pack([&](int input, int i) {
      packs_[input][i] = detail::bit_cast<Pack<Element, Width>>(
          load_first<Element, Width>(addresses[input][i], counts_[i]));
    });
  }

  Pack<Element, Width> packs_[R::kInputs][kPacks];
  int counts_[kPacks];
};

template <class R>
__device__ HL_INLINE bool stores_float_instead(const ReduceArgs& args) {
  return R::kDstMayBeFloat && args.dst_size == sizeof(float);
}

template <class Dst, class R, class Count>
__device__ HL_INLINE void save_as(R& reduction, void* results, int64_t index,
                                  typename R::State state, Count count) {
  Dst& dst = static_cast<Dst*>(results)[index];
  compute_t<Dst> old{};
  if (reduction.reads_old()) old = dst;
  dst = reduction.save(old, state, static_cast<stl::make_signed_t<Count>>(count));
}

template <class R, class Count>
__device__ HL_INLINE void save_result(R& reduction, const ReduceArgs& args, uint32_t result,
                                      typename R::State state, Count count) {
  using Dst = typename R::Dst;
  const int64_t index = result * args.dst_step;
  if (stores_float_instead<R>(args))
    return save_as<compute_t<Dst>>(reduction, args.dst, index, state, count);
  save_as<Dst>(reduction, args.dst, index, state, count);
}

/// Called by a whole block after it has written its partial states. True in the last of the blocks
/// that share blockIdx.x, which may then read all of theirs. The ticket wraps back to zero.
__device__ HL_INLINE bool last_part_to_finish(const ReduceArgs& args) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    uint32_t ticket;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(ticket)
                 : "l"(args.tickets + blockIdx.x), "r"(gridDim.y - 1)
                 : "memory");
    last = ticket == gridDim.y - 1;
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

template <class R>
__device__ HL_INLINE void require_device_functors(R& r) {
  static_assert(stl::is_class_v<decltype(r.op)> && stl::is_class_v<decltype(r.saver)>,
                "hl: a functor for the GPU must be a struct or a lambda");
  typename R::Compute x{};
  compute_t<typename R::Dst> stored{};
  if constexpr (R::kInputs == 1) require_device_call(r.op, x);
  if constexpr (R::kInputs == 2) require_device_call(r.op, x, x);
  require_device_aggregate(r);
  require_device_call(r.saver, stored, stored);
}

}  // namespace hl::gpu
