#pragma once

#include <algorithm>

#include "hl/core/dtype.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

inline constexpr int64_t kLineBytes = 64;

/// Prefetches the starts of rows that indices pick, which the processor cannot guess.
class RowFetcher {
 public:
  explicit RowFetcher(const hl_view& matrix)
      : data_(static_cast<const char*>(matrix.data)),
        rows_(matrix.rows),
        row_step_(matrix.rows > 1 ? matrix.ld * detail::size_of(matrix.dtype) : 0),
        bytes_(std::min(matrix.cols * detail::size_of(matrix.dtype), tuning::kGatherAheadBytes)),
        ahead_(tuning::kGatherAheadBytes / std::max(bytes_, kLineBytes)) {}

  /// How many indices on from the one in hand to fetch.
  int64_t ahead() const { return ahead_; }

  /// A row out of range is ignored.
  HL_INLINE void fetch(uint64_t row) const {
    if (row >= rows_) return;
    const char* start = data_ + row * row_step_;
    for (int64_t byte = 0; byte < bytes_; byte += kLineBytes) __builtin_prefetch(start + byte);
    __builtin_prefetch(start + bytes_ - 1);
    asm volatile("");  // Otherwise g++ finds that the function has no effect, and drops its calls.
  }

 private:
  const char* data_;
  uint64_t rows_;
  int64_t row_step_;
  int64_t bytes_;
  int64_t ahead_;
};

}  // namespace hl::cpu
