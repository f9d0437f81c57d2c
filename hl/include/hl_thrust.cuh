// Runs Thrust's algorithms on hl's matrices, in order with hl's own calls. It needs nvcc.
#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include "hl_matrix.h"

namespace hl {
namespace detail {

template <int = 0>
__global__ void empty_kernel() {}

/// On sm_90, hl's kernels let the next one start early, and Thrust asks for that even where it was
/// compiled for an older card, and so does not wait. An ordinary kernel between them does.
inline void hold_back_thrust(const char* function, gpu::Stream stream) {
  gpu::check(function, cudaLaunchKernel(empty_kernel<>, 1, 1, nullptr, 0, stream));
}

/// Gives Thrust its scratch memory from a context's pool.
class PoolAllocator {
 public:
  using value_type = char;

  PoolAllocator(const Device& device, gpu::Stream stream) : device_(device), stream_(stream) {}

  /// An algorithm calls it before its first kernel, also through a policy that was made earlier.
  char* allocate(std::ptrdiff_t bytes) {
    hold_back_thrust("hl::thrust_policy", stream_);
    void* block = nullptr;
    check(hl_alloc(device_.context(), &block, bytes));
    return static_cast<char*>(block);
  }

  void deallocate(char* block, size_t /*bytes*/) noexcept { hl_free(device_.context(), block); }

 private:
  Device device_;
  gpu::Stream stream_;
};

}  // namespace detail

/// The execution policy for begin() and end() of matrices on `device`, which must be the thread's
/// current CUDA device. An algorithm is queued on the stream that the context has now, and waits
/// only if it returns a value.
inline auto thrust_policy(const Device& device) {
  constexpr const char* kFunction = "hl::thrust_policy";
  if (device.place() != Place::gpu) {
    detail::fail(kFunction, "the device is " + device.name() + ", and no CUDA device");
  }
  if (const int current = gpu::current_device(kFunction); current != device.gpu()) {
    detail::fail(kFunction, detail::text("the device is ", device.name(), ", but cuda:", current,
                                         " is current; call cudaSetDevice first"));
  }
  const gpu::Stream stream = device.stream() != nullptr ? device.stream() : cudaStreamLegacy;
  detail::hold_back_thrust(kFunction, stream);
  return thrust::cuda::par_nosync(detail::PoolAllocator(device, stream)).on(stream);
}

}  // namespace hl
