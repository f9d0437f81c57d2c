#include <cub/device/device_radix_sort.cuh>

#include "hl/cuda/cub_call.h"
#include "hl/cuda/sort.h"
#include "hl/ops/device_ops.h"

namespace hl::gpu {

template <class Key>
void sort_pairs(const char* function, hl_context& context, Key* (&keys)[2], uint32_t* (&values)[2],
                uint32_t count, int first_bit, int end_bit) {
  cub::DoubleBuffer<Key> key_buffers(keys[0], keys[1]);
  cub::DoubleBuffer<uint32_t> value_buffers(values[0], values[1]);
  call_cub(function, context, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, key_buffers, value_buffers, count,
                                           first_bit, end_bit, stream);
  });
  if (key_buffers.selector != 0) std::swap(keys[0], keys[1]);
  if (value_buffers.selector != 0) std::swap(values[0], values[1]);
}

template <class T>
void sort_numbers(const char* function, hl_context& context, T* to, const T* from, uint32_t count) {
  call_cub(function, context, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, from, to, count, 0, 8 * sizeof(T),
                                          stream);
  });
}

template void sort_pairs(const char*, hl_context&, uint32_t* (&)[2], uint32_t* (&)[2], uint32_t,
                         int, int);
template void sort_pairs(const char*, hl_context&, uint64_t* (&)[2], uint32_t* (&)[2], uint32_t,
                         int, int);
template void sort_numbers(const char*, hl_context&, float*, const float*, uint32_t);
template void sort_numbers(const char*, hl_context&, double*, const double*, uint32_t);
template void sort_numbers(const char*, hl_context&, int*, const int*, uint32_t);

void run(hl_context& context, const detail::PairSort& job) {
  sort_pairs(job.function, context, job.arrays.keys, job.arrays.values, job.count, job.first_bit,
             job.end_bit);
}

}  // namespace hl::gpu
