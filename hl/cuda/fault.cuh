#pragma once

#include "hl/core/config.h"

namespace hl::gpu {

/// `fault` is a workspace's, and `code` is from value_fault_code().
__device__ HL_INLINE void report_bad_value(uint32_t* fault, uint32_t code, int value,
                                           uint32_t row) {
  // One store, so that the value and the row are the same thread's.
  reinterpret_cast<uint2*>(fault)[1] = {static_cast<uint32_t>(value), row};
  *fault = code;
}

}  // namespace hl::gpu
