// CUB's radix sort. It is slow to compile and large, so libhl has it for one pair of types.
#pragma once

#include "hl/core/c_types.h"

namespace hl::gpu {

/// A sort leaves its results in the first of each pair of arrays, and may swap the two for that.
struct SortArrays {
  uint64_t* keys[2];
  uint32_t* values[2];
};

/// Queues a stable sort by bits [first_bit, end_bit) of the keys, in the context's scope.
void sort_pairs(const char* function, hl_context& context, SortArrays& arrays, uint32_t count,
                int first_bit, int end_bit);

}  // namespace hl::gpu
