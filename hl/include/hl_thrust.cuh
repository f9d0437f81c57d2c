// Runs Thrust's algorithms on hl's matrices, in order with hl's own calls. It needs nvcc.
#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include "hl_matrix.h"

namespace hl {
namespace detail {

/// Gives Thrust its scratch memory from a context's pool.
class PoolAllocator {
 public:
  using value_type = char;

  explicit PoolAllocator(const Device& device) : device_(device) {}

  char* allocate(std::ptrdiff_t bytes) {
    void* block = nullptr;
    check(hl_alloc(device_.context(), &block, bytes));
    return static_cast<char*>(block);
  }

  void deallocate(char* block, size_t /*bytes*/) noexcept { hl_free(device_.context(), block); }

 private:
  Device device_;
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
  const gpu::Stream stream = device.stream();
  return thrust::cuda::par_nosync(detail::PoolAllocator(device))
      .on(stream != nullptr ? stream : cudaStreamLegacy);
}

}  // namespace hl
