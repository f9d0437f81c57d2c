// The functions here throw cl::Error too, so call them in checked().
#pragma once

#include "hl/core/c_types.h"
#include "hl/runtime/opencl_buffers.h"
#include "hl/runtime/opencl_device.h"

namespace hl::opencl {

/// Where a context's OpenCL work goes, in order, and where its kernels report faults.
class Queue {
 public:
  /// With `in_host_memory`, pointers are the host's own, and there are no buffers.
  Queue(const char* function, std::shared_ptr<Device> owner, cl::CommandQueue queue,
        bool in_host_memory);

  /// Where `bytes` from `address` are. Refuses them, as `name`, if they are not all in one buffer
  /// that the device can use.
  BufferPlace locate(const char* function, const char* name, const void* address,
                     size_t bytes) const;

  /// The nonzero number that a kernel stores in faults() to report `problem`.
  cl_uint fault_code(const char* function, const std::string& problem);
  const cl::Buffer& faults() const { return faults_; }

  /// Waits, and throws, once, a fault that was reported.
  void finish();

  const std::shared_ptr<Device> device;
  const bool host_memory;
  const size_t group_items;  // A power of two: the work-items in each of hl's groups.
  cl::CommandQueue commands;

 private:
  cl::Buffer faults_;
  std::mutex mutex_;
  std::vector<std::string> fault_messages_;
};

/// Of a context on an OpenCL device.
Queue& queue_of(hl_context& context);

}  // namespace hl::opencl
