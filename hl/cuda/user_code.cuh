// How a kernel calls a user's functors.
#pragma once

#include "hl/core/element.h"
#include "hl/core/traits.h"

namespace hl::gpu {

template <class Op, class T>
using device_check_t = decltype(&Op::template require_device_code<T>);
template <class Op>
using for_16_bits_t = decltype(for_16_bits(stl::declval<const Op&>()));

// Code that both devices share lets host-only functors through, for the CPU's sake. The require_
// functions compile to nothing, but their calls make leaving out HL_HOST_DEVICE a compile error.

/// False, which the optimiser knows and the front end does not.
__device__ HL_INLINE bool only_for_the_compiler() { return blockDim.x == 0; }

template <class F, class... Argument>
__device__ HL_INLINE void require_device_call(F& f, Argument&... arguments) {
  if (only_for_the_compiler()) f(arguments...);
}

/// A is an Aggregation.
template <class A>
__device__ HL_INLINE void require_device_aggregate(A& a) {
  if (!only_for_the_compiler()) return;
  typename A::Value value{};
  typename A::State state = a.init();
  if constexpr (A::kPlainInit) a.agg.init();
  if constexpr (!A::kPlainInit) a.agg.template init<typename A::Value>();
  if constexpr (A::kWantsIndex) a.agg(state, value, 0);
  if constexpr (!A::kWantsIndex) a.agg(state, value);
  if constexpr (A::kHasMerge) a.agg.merge(state, state);
  if constexpr (A::kFinishWantsCount) a.agg.finish(state, 0);
  if constexpr (A::kHasFinish && !A::kFinishWantsCount) a.agg.finish(state);
}

/// For an apply functor, which may wrap a user's.
template <class Op, class T, class... Rest>
__device__ HL_INLINE void require_device_code(const Op& op, T first, Rest... /*others*/) {
  if constexpr (detail::kCompiles<device_check_t, Op, T>) {
    if (only_for_the_compiler()) op.require_device_code(first);
  }
}

/// Given a branch on a functor's member, nvcc would test it in the first lane only, and then fuse
/// other multiplications and additions there than in the rest. An element's last bit would depend
/// on its position. Hiding that the lanes' functors are equal costs nothing, as ptxas sees it
/// again.
template <class Op>
__device__ HL_INLINE Op copy_for_lane(const Op& op, int lane) {
  uint32_t words[(sizeof(Op) + 3) / 4] = {};
  memcpy(words, &op, sizeof(Op));
#pragma unroll
  for (uint32_t& word : words) asm("" : "+r"(word) : "r"(lane));
  Op copy = op;
  memcpy(static_cast<void*>(&copy), words, sizeof(Op));
  return copy;
}

/// With Only16Bits, no operand has more, and a functor may have a cheaper form for that.
template <bool Only16Bits, class Op, class... T>
__device__ HL_INLINE void call_lane(Op& op, int lane, T&... values) {
  // A larger one holds a table, which would not stay in registers.
  constexpr int kMostCopiedBytes = 128;
  require_device_code(op, values...);
  if constexpr (Only16Bits && detail::kCompiles<for_16_bits_t, Op>) {
    auto cheaper = for_16_bits(op);
    call_lane<false>(cheaper, lane, values...);
  } else if constexpr (!stl::is_empty_v<Op> && sizeof(Op) <= kMostCopiedBytes) {
    Op own = copy_for_lane(op, lane);
    own(values...);
  } else {
    op(values...);
  }
}

}  // namespace hl::gpu
