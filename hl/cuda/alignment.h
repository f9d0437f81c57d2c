// Address arithmetic for the planners. A pack's size is a power of two.
#pragma once

#include "hl/core/config.h"

namespace hl::gpu {

/// For sizes that a planner has already bounded.
inline uint32_t narrow(int64_t value) { return static_cast<uint32_t>(value); }

inline int64_t bytes_into_pack(const char* address, int64_t pack_bytes) {
  return reinterpret_cast<intptr_t>(address) & (pack_bytes - 1);
}

inline bool rows_aligned(const char* data, int64_t row_step, int64_t rows, int64_t pack_bytes) {
  return bytes_into_pack(data, pack_bytes) == 0 &&
         (rows == 1 || (row_step & (pack_bytes - 1)) == 0);
}

}  // namespace hl::gpu
