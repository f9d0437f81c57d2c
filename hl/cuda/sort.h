// CUB's radix sorts. They are slow to compile and large, so libhl has them for few types.
#pragma once

#include "hl/core/c_types.h"
#include "hl/core/config.h"

namespace hl::gpu {

/// A stable sort by bits [first_bit, end_bit) of the keys, which are uint32_t or uint64_t. It
/// leaves its results in the first of each pair of arrays, and may swap the two for that.
template <class Key>
void sort_pairs(const char* function, hl_context& context, Key* (&keys)[2], uint32_t* (&values)[2],
                uint32_t count, int first_bit, int end_bit);

/// Ascending, for float, double or int. A NaN goes to the end that its sign says.
template <class T>
void sort_numbers(const char* function, hl_context& context, T* to, const T* from, uint32_t count);

}  // namespace hl::gpu
