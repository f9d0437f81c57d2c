#pragma once

#include "hl/ops/text_call.h"
#include "hl/runtime/opencl_queue.h"

namespace hl::opencl {

/// One of the .cl files here, built around a functor.
class TextProgram {
 public:
  /// `file` is such as "opencl/apply.cl", and `definitions` holds the macros that it asks for. The
  /// code comes from the disk cache if it can.
  TextProgram(const Queue& queue, const detail::TextCall& call, const char* file,
              const std::string& definitions);

  /// Queues `groups` work-groups of the kernel, whose arguments are `args`, the scalars, and the
  /// buffers. Any thread may call it.
  void launch(Queue& queue, const detail::TextCall& call, size_t groups, const void* args,
              size_t args_bytes, const std::vector<cl_mem>& buffers);

 private:
  std::mutex mutex_;
  cl::Kernel kernel_;
};

}  // namespace hl::opencl
