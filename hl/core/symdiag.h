// A symmetric n x n block as wrapped diagonals: value d * n + i is B[i, (i + d) mod n].
#pragma once

#include "hl/core/config.h"

namespace hl {

/// A block's values then take under 2^32 bytes.
inline constexpr int kMaxSymdiagSide = 32767;

HL_HOST_DEVICE constexpr int64_t symdiag_size(int n) { return n * (int64_t{n} + 1) / 2; }

/// Where B[row, col] is among the values. Both are from 0 to n - 1.
HL_HOST_DEVICE constexpr int64_t symdiag_offset(int n, int row, int col) {
  const int low = row < col ? row : col;
  const int64_t gap = row < col ? col - row : row - col;
  return 2 * gap <= n ? gap * n + low : (n - gap) * n + low + gap;
}

}  // namespace hl
