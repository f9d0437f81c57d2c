#pragma once

#include "hl/runtime/backend.h"

namespace hl::gpu {

/// Queues a copy between any two kinds of memory on the current stream. One into pageable host
/// memory is done on return.
void copy_rows(const char* function, const detail::ByteRows& rows);

}  // namespace hl::gpu
