// Copies between a strided or broadcast operand and a packed buffer.
#pragma once

#include "hl/core/apply_layout.h"

namespace hl::cpu {

struct Region {
  int64_t row;
  int64_t col;
  int64_t rows;
  int64_t cols;

  int64_t size() const { return rows * cols; }
};

/// gather() may write this many bytes past the elements.
inline constexpr int kGatherSlack = 256;

/// Packs the region's elements into `buffer`, and fills the rest of the last block of lanes with
/// the first of them, so that a functor sees only values that the caller gave it.
void gather(const detail::ApplyOperand& operand, const Region& region, char* buffer);

void scatter(const char* buffer, const detail::ApplyOperand& operand, const Region& region);

}  // namespace hl::cpu
