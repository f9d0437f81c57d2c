// Whether two strided matrices share a byte.

#include <algorithm>

#include "hl/core/argument.h"

namespace hl::detail {
namespace {

// The bytes of a matrix: `count` runs of `length`, `pitch` apart.
struct Runs {
  int64_t first;
  int64_t length;
  int64_t pitch;
  int64_t count;

  explicit Runs(const Argument& matrix)
      : first(matrix.begin()),
        length(matrix.cols * matrix.element_size),
        pitch(matrix.rows > 1 ? matrix.ld * matrix.element_size : length),
        count(matrix.rows) {}

  // The first run that ends after `address`; `count` or more if none does.
  int64_t run_ending_after(int64_t address) const {
    return address < first + length ? 0 : (address - first - length) / pitch + 1;
  }

  bool touch(int64_t begin, int64_t end) const {
    const int64_t run = run_ending_after(begin);
    return run < count && first + run * pitch < end;
  }
};

}  // namespace

bool rows_meet(Argument a, Argument b) {
  if (a.rows > b.rows) std::swap(a, b);
  const Runs few(a);
  const Runs many(b);
  const int64_t begin = few.run_ending_after(b.begin());
  int64_t end = std::min(few.count, ceil_div(b.end() - few.first, few.pitch));
  // With equal pitches, later runs meet their neighbours just as the first two do.
  if (few.pitch == many.pitch) end = std::min(end, begin + 2);
  for (int64_t run = begin; run < end; ++run) {
    const int64_t address = few.first + run * few.pitch;
    if (many.touch(address, address + few.length)) return true;
  }
  return false;
}

}  // namespace hl::detail
