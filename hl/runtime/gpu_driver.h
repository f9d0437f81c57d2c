// CUDA's own contexts, which the runtime API hides. hl uses each device's primary one, as every
// user of that API does. The driver's functions are looked up, so that libhl loads without it.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <optional>
#include <string>

#include "hl/runtime/gpu_device.h"

namespace hl::gpu {

using Id = unsigned long long;  // NOLINT(google-runtime-int): CUDA's type for identities.

/// Identifies the current CUDA context for the life of the process. Memory from a context that
/// cudaDeviceReset has ended must be neither used nor freed.
Id context_id(const char* function);

/// The CUDA context that a stream belongs to.
CUcontext context_of(const char* function, cudaStream_t stream);

/// Whether work on the stream goes into a graph, and does not run.
bool is_capturing(const char* function, cudaStream_t stream);

/// Nothing if the device is busy or broken. Asking starts a context, which is ended again.
std::optional<size_t> free_bytes_on(const char* function, int device);

/// From machine code or PTX. The kernel serves every CUDA context, until the process ends.
CUkernel load_kernel(const char* function, const std::string& module, const std::string& name);

/// A device's primary context.
class Primary {
 public:
  /// Starts the context if need be. It then runs until the process ends.
  Primary(const char* function, int device);

  int device() const { return device_; }
  CUcontext handle() const { return handle_; }

  /// Makes it current, and returns what leave() is to restore. Throws if the context has ended.
  CUcontext enter(const char* function) const;
  void leave(CUcontext previous) const noexcept;

  /// Returns body() with this context current.
  template <class Body>
  auto with(const char* function, Body body) const {
    struct Guard {
      const Primary& primary;
      CUcontext previous;
      ~Guard() { primary.leave(previous); }
    } const guard{*this, enter(function)};
    return body();
  }

  /// For destructors: does nothing if the context has ended, as it may have at exit.
  template <class Body>
  void if_running(Body body) const noexcept {
    try {
      with("", body);
    } catch (...) {  // NOLINT(bugprone-empty-catch): what was to be released is gone already.
    }
  }

 private:
  int device_;
  CUcontext handle_ = nullptr;
  Id id_ = 0;
};

/// Allows allocation and waiting while this thread, or another, is capturing a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace hl::gpu
