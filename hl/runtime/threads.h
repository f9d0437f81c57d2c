// How many threads the CPU engines use.
#pragma once

#include "hl/core/config.h"

namespace hl::cpu {

inline constexpr int kMaxThreads = 1024;

/// The most threads that a call from this thread uses. Unless set, it is the least of the
/// processors in the affinity mask, the cgroup's quota and OpenMP's own limit (OMP_NUM_THREADS).
/// Inside an OpenMP parallel region it is 1.
HL_API int threads();

/// Sets threads() for the calling thread. 0 restores the default.
HL_API void set_threads(int count);

// The rest are libhl's own.

void check_thread_count(const char* function, int count);

/// Sets the thread's choice, unchecked, and returns the one that was.
int exchange_threads(int count);

}  // namespace hl::cpu
