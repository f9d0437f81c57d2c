#include "hl/api/classes/block_matrix.h"

namespace hl::detail {

BlockLayout::BlockLayout(const std::vector<BlockSize>& sizes) {
  ends_.reserve(sizes.size());
  for (const auto& [rows, cols] : sizes) {
    const Place last = end();
    if (rows < 0 || cols < 0) {
      fail("hl::BlockMatrix", text("block ", count(), " is ", rows, " x ", cols));
    }
    if (rows > INT32_MAX - last.row || cols > INT32_MAX - last.col) {
      fail("hl::BlockMatrix", text("block ", count(), " ends past 2^31 - 1 rows or columns"));
    }
    ends_.push_back({last.row + rows, last.col + cols, last.first_value + rows * cols});
  }
}

BlockSize BlockLayout::size(int block) const {
  return {ends_[block].row - place(block).row, ends_[block].col - place(block).col};
}

std::vector<hl_view> BlockLayout::views(const hl_view& values) const {
  std::vector<hl_view> all;
  all.reserve(ends_.size());
  for (int block = 0; block < count(); ++block) {
    const auto [rows, cols] = size(block);
    all.push_back(
        {block_of(values, 0, place(block).first_value, 0, 0).data, rows, cols, cols, values.dtype});
  }
  return all;
}

}  // namespace hl::detail
