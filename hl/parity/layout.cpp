#include "hl/parity/layout.h"

#include <algorithm>

namespace hl::parity {

std::optional<size_t> Layout::find_written_padding(const void* allocation,
                                                   size_t element_size) const {
  const auto* bytes = static_cast<const unsigned char*>(allocation);
  for (int gap = 0; gap <= rows; ++gap) {
    const size_t begin = gap == 0 ? 0 : index(gap - 1, 0) + cols;
    const unsigned char* end = bytes + (gap == rows ? size() : index(gap, 0)) * element_size;
    const unsigned char* written = std::find_if(bytes + begin * element_size, end,
                                                [](unsigned char byte) { return byte != kPoison; });
    if (written != end) return (written - bytes) / element_size;
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  return out << layout.rows << " x " << layout.cols << ", stride " << layout.ld() << ", offset "
             << layout.before;
}

}  // namespace hl::parity
