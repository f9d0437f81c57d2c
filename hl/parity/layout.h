// Where a matrix's elements lie in an allocation, and what must stay untouched around them.
#pragma once

#include <cstddef>
#include <optional>
#include <ostream>

namespace hl::parity {

/// Each byte that belongs to no element. As a value it is NaN, or -1.
inline constexpr unsigned char kPoison = 0xff;

struct Layout {
  int rows;
  int cols;
  int padding = 0;  // Elements between rows,
  int before = 0;   // before the first,
  int after = 0;    // and after the last.

  int ld() const { return cols + padding; }

  /// A size of 1 broadcasts.
  size_t index(int i, int j) const {
    return before + static_cast<size_t>(rows == 1 ? 0 : i) * ld() + (cols == 1 ? 0 : j);
  }

  /// The elements in the allocation.
  size_t size() const { return (rows > 0 ? index(rows - 1, 0) + cols : before) + after; }

  /// The first index that belongs to no element and no longer holds poison.
  std::optional<size_t> find_written_padding(const void* allocation, size_t element_size) const;
};

std::ostream& operator<<(std::ostream& out, const Layout& layout);

}  // namespace hl::parity
