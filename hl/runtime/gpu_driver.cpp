#include "hl/runtime/gpu_driver.h"

#include <cudaTypedefs.h>

#include "hl/core/error.h"

namespace hl::gpu {
namespace {

struct Driver {
  explicit Driver(const char* function) {
    const auto find = [function](auto& entry, const char* name) {
      void* address = nullptr;
      check(function,
            cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableLegacyStream));
      entry = reinterpret_cast<std::decay_t<decltype(entry)>>(address);
    };
    find(error_name, "cuGetErrorName");
    find(get_device, "cuDeviceGet");
    find(retain, "cuDevicePrimaryCtxRetain");
    find(release, "cuDevicePrimaryCtxRelease");
    find(get_current, "cuCtxGetCurrent");
    find(set_current, "cuCtxSetCurrent");
    find(get_id, "cuCtxGetId");
    find(memory_info, "cuMemGetInfo");
    find(stream_context, "cuStreamGetCtx");
    find(load_library, "cuLibraryLoadData");
    find(library_kernel, "cuLibraryGetKernel");
  }

  void require(const char* function, CUresult result) const {
    if (result == CUDA_SUCCESS) return;
    const char* name = nullptr;
    error_name(result, &name);
    detail::fail(function, name != nullptr ? name : "an unknown CUDA error", HL_ERROR_DEVICE);
  }

  PFN_cuGetErrorName_v6000 error_name = nullptr;
  PFN_cuDeviceGet_v2000 get_device = nullptr;
  PFN_cuDevicePrimaryCtxRetain_v7000 retain = nullptr;
  PFN_cuDevicePrimaryCtxRelease_v11000 release = nullptr;
  PFN_cuCtxGetCurrent_v4000 get_current = nullptr;
  PFN_cuCtxSetCurrent_v4000 set_current = nullptr;
  PFN_cuCtxGetId_v12000 get_id = nullptr;
  PFN_cuMemGetInfo_v3020 memory_info = nullptr;
  PFN_cuStreamGetCtx_v9020 stream_context = nullptr;
  PFN_cuLibraryLoadData_v12000 load_library = nullptr;
  PFN_cuLibraryGetKernel_v12000 library_kernel = nullptr;
};

// Only the first call can throw.
const Driver& driver(const char* function = "") {
  static const Driver instance(function);
  return instance;
}

// One driver call, once the thread has a context. Before that the call would fail, which
// compute-sanitizer reports as an error in the user's program.
std::optional<Id> current_id(const Driver& cuda) {
  thread_local bool has_context = false;
  if (!has_context) {
    CUcontext current = nullptr;
    cuda.get_current(&current);
    if (current == nullptr) return std::nullopt;
  }
  Id id = 0;
  has_context = cuda.get_id(nullptr, &id) == CUDA_SUCCESS;
  return has_context ? std::optional(id) : std::nullopt;
}

}  // namespace

Id context_id(const char* function) {
  if (const std::optional<Id> id = current_id(driver(function))) return *id;
  check(function, cudaSetDevice(current_device(function)));  // Binds the context to this thread.
  return current_id(driver()).value_or(0);
}

CUcontext context_of(const char* function, cudaStream_t stream) {
  CUcontext context = nullptr;
  driver(function).require(function, driver().stream_context(stream, &context));
  return context;
}

bool is_capturing(const char* function, cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t result = cudaStreamIsCapturing(stream, &status);
  // The legacy stream's answer while a stream that it would wait for is capturing.
  if (result == cudaErrorStreamCaptureImplicit) return true;
  check(function, result);
  return status != cudaStreamCaptureStatusNone;
}

std::optional<size_t> free_bytes_on(const char* function, int device) {
  const Driver& cuda = driver(function);
  CUdevice handle = 0;
  CUcontext context = nullptr;
  if (cuda.get_device(&handle, device) != CUDA_SUCCESS ||
      cuda.retain(&context, handle) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  CUcontext previous = nullptr;
  cuda.get_current(&previous);
  cuda.set_current(context);
  size_t free = 0;
  size_t total = 0;
  const CUresult result = cuda.memory_info(&free, &total);
  cuda.set_current(previous);
  cuda.release(handle);
  return result == CUDA_SUCCESS ? std::optional(free) : std::nullopt;
}

CUkernel load_kernel(const char* function, const std::string& module, const std::string& name) {
  const Driver& cuda = driver(function);
  const RelaxedCapture relaxed;
  CUlibrary library = nullptr;
  cuda.require(function, cuda.load_library(&library, module.c_str(), nullptr, nullptr, 0, nullptr,
                                           nullptr, 0));
  CUkernel kernel = nullptr;
  cuda.require(function, cuda.library_kernel(&kernel, library, name.c_str()));
  return kernel;
}

Primary::Primary(const char* function, int device) : device_(device) {
  const Driver& cuda = driver(function);
  CUdevice driver_device = 0;
  cuda.require(function, cuda.get_device(&driver_device, device));
  cuda.require(function, cuda.retain(&handle_, driver_device));
  cuda.require(function, cuda.get_id(handle_, &id_));
}

// cudaSetDevice would serve to enter, but not to leave: it starts a context on the old device.
CUcontext Primary::enter(const char* function) const {
  const Driver& cuda = driver();
  if (current_id(cuda) == id_) return handle_;
  Id id = 0;
  if (cuda.get_id(handle_, &id) != CUDA_SUCCESS || id != id_) {
    detail::fail(function,
                 detail::text("cuda:", device_,
                              " was reset or shut down, or this is a child of fork(), since the "
                              "context was created"),
                 HL_ERROR_DEVICE);
  }
  CUcontext previous = nullptr;
  cuda.get_current(&previous);
  if (previous != handle_) cuda.require(function, cuda.set_current(handle_));
  // A thread with no context is on device 0 already, so later calls need not switch.
  return previous == nullptr && device_ == 0 ? handle_ : previous;
}

// NOLINTNEXTLINE(bugprone-exception-escape): driver() has run before.
void Primary::leave(CUcontext previous) const noexcept {
  if (previous != handle_) driver().set_current(previous);
}

}  // namespace hl::gpu
