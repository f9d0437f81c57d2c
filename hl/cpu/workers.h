// What follows from the bytes that a job moves.
#pragma once

#include <unistd.h>

#include <algorithm>

#include "hl/cpu/tuning.h"
#include "hl/runtime/parallel.h"

namespace hl::cpu {

/// The threads for a job that moves this many bytes.
inline int workers_for(int64_t bytes) { return bytes < tuning::kParallelBytes ? 1 : threads(); }

inline bool outgrows_cache(int64_t bytes) {
  static const int64_t cache_bytes =
      std::min<int64_t>(sysconf(_SC_LEVEL3_CACHE_SIZE), tuning::kMostCacheBytes);
  return cache_bytes > 0 && bytes > cache_bytes;
}

}  // namespace hl::cpu
