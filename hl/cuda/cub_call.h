#pragma once

#include <cuda_runtime_api.h>

#include "hl/runtime/context.h"
#include "hl/runtime/gpu_device.h"

namespace hl::gpu {

/// Runs algorithm(scratch, bytes, stream) as CUB wants: first to learn the bytes, then with them.
template <class Algorithm>
void call_cub(const char* function, hl_context& context, Algorithm algorithm) {
  size_t bytes = 0;
  const auto call = [&](void* scratch) {
    // CUB would take an earlier call's failure for its own.
    cudaGetLastError();
    check(function, algorithm(scratch, bytes, explicit_stream()));
  };
  call(nullptr);
  call(detail::Temporary(function, context, bytes).data());
}

}  // namespace hl::gpu
