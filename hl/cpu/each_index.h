// Calls a function for each index: for the small steps between two engines' passes.
#pragma once

#include "hl/cpu/workers.h"

namespace hl::cpu {

template <class Step>
void for_each_index(int64_t count, const Step& step) {
  // A step takes about as long as moving this many bytes.
  constexpr int64_t kCostBytes = 64;
  parallel_for(workers_for(count * kCostBytes), count,
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) step(i);
               });
}

}  // namespace hl::cpu
