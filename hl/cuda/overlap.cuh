#pragma once

#include "hl/core/config.h"

namespace hl::gpu {

/// From sm_90 on, a kernel is launched while the one before it still runs. Every thread calls this
/// before it touches memory: it waits for that kernel, then lets the next one be launched.
__device__ HL_INLINE void wait_for_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Starts moving a line into the L2 cache. All writes pass through that cache, so this is safe
/// before wait_for_previous_kernel(), and fills the lull while that kernel ends.
__device__ HL_INLINE void prefetch([[maybe_unused]] const char* address) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

}  // namespace hl::gpu
