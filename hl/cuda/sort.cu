#include "hl/cuda/sort.h"

#include <cub/device/device_radix_sort.cuh>

#include "hl/runtime/context.h"
#include "hl/runtime/gpu_device.h"

namespace hl::gpu {

void sort_pairs(const char* function, hl_context& context, SortArrays& arrays, uint32_t count,
                int first_bit, int end_bit) {
  cub::DoubleBuffer<uint64_t> keys(arrays.keys[0], arrays.keys[1]);
  cub::DoubleBuffer<uint32_t> values(arrays.values[0], arrays.values[1]);
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    // CUB would take an earlier call's failure for its own.
    cudaGetLastError();
    check(function, cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, count, first_bit,
                                                    end_bit, explicit_stream()));
  };
  sort(nullptr);
  sort(detail::Temporary(function, context, bytes).data());
  arrays = {{keys.Current(), keys.Alternate()}, {values.Current(), values.Alternate()}};
}

}  // namespace hl::gpu
