#include "hl/runtime/gpu_device.h"

#include <cuda_runtime_api.h>

#include "hl/core/argument.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {

bool available() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

void synchronize() {
  check("hl::gpu::synchronize", cudaStreamSynchronize(explicit_stream()));
  throw_reported_fault("hl::gpu::synchronize");
}

int current_device(const char* function) {
  int device = 0;
  check(function, cudaGetDevice(&device));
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
    known_device = device;
  }
  return facts;
}

Stream explicit_stream() { return stream() != nullptr ? stream() : cudaStreamLegacy; }

void check(const char* function, int status) {
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaSuccess) return;
  detail::fail(function, std::string(cudaGetErrorName(error)) + ": " + cudaGetErrorString(error));
}

}  // namespace hl::gpu
