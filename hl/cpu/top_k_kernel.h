// The scan that passes over what cannot be among a row's k best.
#pragma once

#include "hl/cpu/dispatch.h"
#include "hl/ops/rank.h"

namespace hl::cpu {

template <class T>
struct Scan {
  const T* row;
  int64_t col;
  int64_t end;
  compute_t<T> bound;
  uint32_t found;  // A bit for each lane of the block at `col`.
};

/// Moves on to the first whole block with a value that is not at or below the bound, if any.
template <class T>
struct ScanKernel {
  template <class Set>
  static HL_INLINE void run(const void* /*functor*/, Scan<T>& scan) {
    using Flag = detail::rank_t<T>;
    const compute_t<T> bound = scan.bound;
    const Lanes<Flag> none{};
    Lanes<Flag> flags{};
    int64_t col = scan.col;
    for (const int64_t last = scan.end - kLanes; col <= last; col += kLanes) {
      Lanes<compute_t<T>> values;
      load<Set>(scan.row + col, values);
      HL_SIMD_LOOP
      for (int lane = 0; lane < kLanes; ++lane) flags.at[lane] = values.at[lane] <= bound ? 0 : 1;
      if (!Set::same(flags.at, none.at, sizeof(flags.at))) break;
    }
    uint32_t found = 0;
    for (int lane = 0; lane < kLanes; ++lane)
      found |= static_cast<uint32_t>(flags.at[lane]) << lane;
    scan.col = col;
    scan.found = found;
  }
};

}  // namespace hl::cpu
