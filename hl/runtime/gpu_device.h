// What launch code needs to know about the current CUDA device.
#pragma once

#include "hl/core/c_types.h"
#include "hl/runtime/stream.h"

namespace hl::gpu {

struct DeviceFacts {
  int multiprocessors;
  int threads_per_multiprocessor;
  int shared_bytes_per_block;  // A multiprocessor has as much for all its blocks, and 1 KiB more.

  int64_t resident_threads() const { return int64_t{multiprocessors} * threads_per_multiprocessor; }
};

/// `function` names the caller in errors, here and below.
HL_API DeviceFacts device_facts(const char* function);

/// The current CUDA device's number.
HL_API int current_device(const char* function);

/// The current stream, with the legacy stream named explicitly, so that it means the same in files
/// built with --default-stream per-thread.
HL_API Stream explicit_stream();

/// Throws hl::Error unless `status`, a cudaError_t, is cudaSuccess.
HL_API void check(const char* function, int status);

// The rest are libhl's own.

hl_status status_of(int error);

/// 0 without a driver.
int device_count();

/// synchronize(), for a caller of another name.
void wait_for_stream(const char* function);

/// Where the calling thread's work goes. In a context's scope the device is known, which saves
/// asking CUDA on each launch.
struct Target {
  Stream stream = nullptr;
  int device = -1;
};
Target& target();

/// An NVTX range, which only a profiler sees.
void push_range(const char* name);
void pop_range();

}  // namespace hl::gpu
