#pragma once

#include "hl/runtime/backend.h"
#include "hl/runtime/opencl_queue.h"

namespace hl::opencl {

/// Either side is in host memory or in a buffer. If one is on the host, the copy is done on return.
void copy_rows(const char* function, Queue& queue, detail::ByteRows rows);

}  // namespace hl::opencl
