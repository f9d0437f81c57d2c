// OpenCL 1.2 has handles where hl's views have pointers. So each buffer gets a range of the host's
// addresses with no memory behind it, in which pointers can be offset and compared.
#pragma once

#include <optional>

#include "hl/runtime/opencl_loader.h"

namespace hl::opencl {

/// Retains the buffer, and gives the start of its range. Null if there are not enough addresses.
void* enrol(const cl::Buffer& buffer);
void withdraw(void* start) noexcept;

// NOLINTNEXTLINE(bugprone-exception-escape): releasing a valid buffer does not fail.
struct BufferPlace {
  cl::Buffer buffer;
  cl_context context = nullptr;
  size_t offset = 0;
  size_t bytes_left = 0;
};

/// Nothing for an address of the host's own.
std::optional<BufferPlace> find_buffer(const void* address);

}  // namespace hl::opencl
