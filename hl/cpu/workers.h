#pragma once

#include "hl/cpu/tuning.h"
#include "hl/runtime/parallel.h"

namespace hl::cpu {

/// The threads for a job that moves this many bytes.
inline int workers_for(int64_t bytes) { return bytes < tuning::kParallelBytes ? 1 : threads(); }

}  // namespace hl::cpu
