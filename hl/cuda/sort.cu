// CUB's radix sort. It is slow to compile and large, so libhl has it for one pair of types.

#include <cub/device/device_radix_sort.cuh>

#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"
#include "hl/runtime/gpu_device.h"

namespace hl::gpu {

void run(hl_context& context, const detail::PairSort& job) {
  const char* function = job.function;
  detail::SortArrays& arrays = job.arrays;
  cub::DoubleBuffer<uint64_t> keys(arrays.keys[0], arrays.keys[1]);
  cub::DoubleBuffer<uint32_t> values(arrays.values[0], arrays.values[1]);
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    // CUB would take an earlier call's failure for its own.
    cudaGetLastError();
    check(function, cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, job.count,
                                                    job.first_bit, job.end_bit, explicit_stream()));
  };
  sort(nullptr);
  sort(detail::Temporary(function, context, bytes).data());
  arrays = {{keys.Current(), keys.Alternate()}, {values.Current(), values.Alternate()}};
}

}  // namespace hl::gpu
