#pragma once

#include "hl/api/c/functor_kinds.h"
#include "hl/cpu/each_index.h"
#ifdef __CUDACC__
#include "hl/cuda/each_index.cuh"
#endif

namespace hl::api {

/// Calls step(i) on the call's device, for each i below a count of 1 or more.
template <class Step>
void run_for_each_index([[maybe_unused]] const OpCall& call, int64_t count, const Step& step) {
#ifdef __CUDACC__
  if (call.place == Place::gpu) return gpu::for_each_index(call.function, count, step);
#endif
  cpu::for_each_index(count, step);
}

}  // namespace hl::api
