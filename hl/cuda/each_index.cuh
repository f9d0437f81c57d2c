// Calls a function for each index: for the small steps between two engines' passes.
#pragma once

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"

namespace hl::gpu {

template <class Step>
struct IndexedSteps {
  Step step;
  int64_t count;
};

template <class Step>
__global__ void __launch_bounds__(kBlockThreads) each_index_kernel(const IndexedSteps<Step> job) {
  const int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  wait_for_previous_kernel();
  if (index < job.count) job.step(index);
}

/// For a count of 1 or more.
template <class Step>
void for_each_index(const char* function, int64_t count, const Step& step) {
  IndexedSteps<Step> job{step, count};
  launch(function, each_index_kernel<Step>,
         {narrow(detail::ceil_div(count, kBlockThreads)), 1, kBlockThreads}, job);
}

}  // namespace hl::gpu
