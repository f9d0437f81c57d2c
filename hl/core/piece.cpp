#include "hl/core/piece.h"

#include <algorithm>

namespace hl::detail {

Piece next_piece(const ApplyLayout& layout, const Piece& done) {
  Piece next{done.row, done.col + done.cols, 1, 0};
  if (next.col == layout.cols) next = {done.row + done.rows, 0, 1, 0};
  next.cols = std::min(layout.cols - next.col, kMaxLaunchElements);
  if (next.cols == layout.cols) next.rows = kMaxLaunchElements / layout.cols;
  next.rows = std::min(next.rows, layout.rows - next.row);
  return next;
}

}  // namespace hl::detail
