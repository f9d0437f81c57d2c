// A device's apply kernel counts elements in 31 bits, so a larger matrix takes several launches.
#pragma once

#include "hl/core/apply_layout.h"

namespace hl::detail {

inline constexpr int64_t kMaxLaunchElements = int64_t{1} << 30;

struct Piece {
  int64_t row;
  int64_t col;
  int64_t rows;
  int64_t cols;
};

/// The piece after `done`, or the first after an empty one. It has no rows when none is left.
HL_API Piece next_piece(const ApplyLayout& layout, const Piece& done);

}  // namespace hl::detail
