// The stream that hl_gpu_ calls run on. A plain C++ compiler accepts this header.
#pragma once

#include "hl/core/config.h"

struct CUstream_st;

namespace hl::gpu {

/// The same type as cudaStream_t.
using Stream = CUstream_st*;

/// Whether libhl was built with CUDA and finds a driver and a device.
HL_API bool available();

/// The calling thread's current stream. Null, the default, is CUDA's legacy default stream.
HL_API Stream stream();

/// The stream must belong to the CUDA device that is current when hl is called.
HL_API void set_stream(Stream stream);

/// Waits for the current stream. Throws hl::Error for a CUDA error, or for a fault that one of hl's
/// kernels found on that stream, or in a graph, since the last call.
HL_API void synchronize();

/// Sets the current stream until the end of the scope.
class StreamScope {
 public:
  explicit StreamScope(Stream scoped) : previous_(stream()) { set_stream(scoped); }
  ~StreamScope() { set_stream(previous_); }
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  Stream previous_;
};

}  // namespace hl::gpu
