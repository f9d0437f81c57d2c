// What hl_opencl.h asks of the OpenCL back end, in terms that need no OpenCL header.
#pragma once

#include "hl/runtime/backend.h"

namespace hl::opencl {

std::unique_ptr<detail::Backend> backend_on_queue(const char* function, void* queue);

// These two take a context on an OpenCL device.

/// The cl_mem, and the offset in it.
std::pair<void*, size_t> buffer_around(const char* function, hl_context& context,
                                       const void* pointer);
void* adopt_buffer(const char* function, hl_context& context, void* buffer);

}  // namespace hl::opencl
