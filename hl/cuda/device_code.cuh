#pragma once

#include "hl/core/traits.h"

namespace hl::gpu {

template <class Op, class T>
using device_check_t = decltype(&Op::template require_device_code<T>);

/// Compiles to nothing, or fails if `op` wraps a functor that is not device code.
template <class Op, class T, class... Rest>
__device__ HL_INLINE void require_device_code(const Op& op, T first, Rest... /*others*/) {
  if constexpr (detail::kCompiles<device_check_t, Op, T>) {
    if (blockDim.x != 0) return;
    __builtin_unreachable();
    op.require_device_code(first);
  }
}

}  // namespace hl::gpu
