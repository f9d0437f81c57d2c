#pragma once

#include "hl/core/config.h"

namespace hl::detail {

/// Where a kernel reports a bad value that it found in an operand.
struct FaultSink {
  /// On a GPU, a workspace's `fault`. On the CPU, a uint64_t that starts with every bit set, and
  /// keeps the first place in its high half, and the value there in its low half.
  void* memory;
  uint32_t code;  // On a GPU, from value_fault_code().

  HL_HOST_DEVICE HL_INLINE void report(int value, int64_t place) const {
#ifdef __CUDA_ARCH__
    // One store, so that all three are the same thread's.
    *static_cast<uint4*>(memory) = {code, 0, static_cast<uint32_t>(value),
                                    static_cast<uint32_t>(place)};
#else
    auto* first = static_cast<uint64_t*>(memory);
    const uint64_t own = static_cast<uint64_t>(place) << 32 | static_cast<uint32_t>(value);
    uint64_t seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while (own < seen && !__atomic_compare_exchange_n(first, &seen, own, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
    }
#endif
  }
};

}  // namespace hl::detail
