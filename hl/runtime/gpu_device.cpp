#include "hl/runtime/gpu_device.h"

#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#include "hl/core/argument.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {

int device_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

void wait_for_stream(const char* function) {
  check(function, cudaStreamSynchronize(explicit_stream()));
  throw_reported_fault(function);
}

void push_range(const char* name) { nvtxRangePushA(name); }

void pop_range() { nvtxRangePop(); }

int current_device(const char* function) {
  int device = target().device;
  if (device < 0) check(function, cudaGetDevice(&device));
  return device;
}

DeviceFacts device_facts(const char* function) {
  thread_local int known_device = -1;
  thread_local DeviceFacts facts{};
  const int device = current_device(function);
  if (device != known_device) {
    check(function,
          cudaDeviceGetAttribute(&facts.multiprocessors, cudaDevAttrMultiProcessorCount, device));
    check(function, cudaDeviceGetAttribute(&facts.threads_per_multiprocessor,
                                           cudaDevAttrMaxThreadsPerMultiProcessor, device));
    check(function, cudaDeviceGetAttribute(&facts.shared_bytes_per_block,
                                           cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    known_device = device;
  }
  return facts;
}

Stream explicit_stream() { return stream() != nullptr ? stream() : cudaStreamLegacy; }

hl_status status_of(int error) {
  return error == cudaErrorMemoryAllocation ? HL_ERROR_OUT_OF_MEMORY : HL_ERROR_DEVICE;
}

void check(const char* function, int status) {
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaSuccess) return;
  detail::fail(function, std::string(cudaGetErrorName(error)) + ": " + cudaGetErrorString(error),
               status_of(error));
}

}  // namespace hl::gpu
