// For device memory. Call these with the GPU current.
#pragma once

#include <functional>
#include <memory>

#include "hl/distributed/transport.h"

namespace hl::distributed {

/// The part of making a communicator that a rank does alone, and that may fail on it alone. The
/// result does the rest, together with the other ranks of `host`.
std::function<std::unique_ptr<Transport>()> prepare_nccl(const char* function, Transport& host);

/// Over the caller's ncclComm_t, which must be on `gpu`.
std::unique_ptr<Transport> borrow_nccl(const char* function, void* communicator, int gpu);

}  // namespace hl::distributed
