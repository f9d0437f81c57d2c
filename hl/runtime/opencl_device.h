// The functions here throw cl::Error too, so call them in checked().
#pragma once

#include <memory>
#include <mutex>

#include "hl/runtime/opencl_loader.h"

namespace hl::opencl {

/// A device in a cl_context. hl's own last as long as the process, so all contexts of hl's on one
/// device share buffers and kernels.
struct Device {
  Device(cl::Context owner, cl::Device own);

  /// By its number, or kFirstGpu.
  static std::shared_ptr<Device> numbered(const char* function, int number);
  /// The first that runs on the host's processors, in the host's memory.
  static std::shared_ptr<Device> of_host(const char* function);
  static std::shared_ptr<Device> of(const cl::CommandQueue& queue);

  const cl::Context context;
  const cl::Device handle;
  const int index;
  const std::string name;
  const std::string compiler;  // The platform and the driver, with their versions.
  const bool is_cpu;
  const bool has_doubles;
  const bool rounds_division;
  const int compute_units;
  const size_t most_group_items;

  /// The engines make them on first use.
  std::once_flag kernels_made;
  std::shared_ptr<void> kernels;
};

}  // namespace hl::opencl
