#include "hl/core/argument.h"

#include <algorithm>
#include <sstream>

#include "hl/core/error.h"

namespace hl::detail {
namespace {

// Past any address space, and small enough that sums of byte offsets cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 56;

// Out of line, so that a call with good arguments builds no string.
template <class... Piece>
[[noreturn]] __attribute__((noinline, cold)) void fail_with(const char* function, Piece... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  fail(function, text.str());
}

// The bytes of a matrix: `count` runs of `length`, `pitch` apart.
struct Runs {
  int64_t first;
  int64_t length;
  int64_t pitch;
  int64_t count;

  explicit Runs(const Argument& matrix)
      : first(reinterpret_cast<intptr_t>(matrix.data)),
        length(matrix.cols * matrix.element_size),
        pitch(matrix.rows > 1 ? matrix.ld * matrix.element_size : length),
        count(matrix.rows) {}

  int64_t end() const { return first + (count - 1) * pitch + length; }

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

void fail(const char* function, const std::string& problem) {
  throw Error(std::string(function) + ": " + problem);
}

void check_matrix(const char* function, const Argument& matrix, bool used) {
  const ArgumentNames& names = *matrix.names;
  if (matrix.rows < 0) fail_with(function, names.rows, " is ", matrix.rows, ", which is negative");
  if (matrix.cols < 0) fail_with(function, names.cols, " is ", matrix.cols, ", which is negative");
  if (matrix.rows > 1 && matrix.ld < matrix.cols) {
    fail_with(function, names.ld, " is ", matrix.ld, ", less than the row length of ", matrix.cols);
  }
  if (!used || matrix.empty()) return;
  if (matrix.data == nullptr) {
    fail_with(function, names.data, " is null, but has shape ", matrix.rows, " x ", matrix.cols);
  }
  if ((reinterpret_cast<uintptr_t>(matrix.data) & (matrix.alignment - 1)) != 0) {
    fail_with(function, names.data, " is ", matrix.data, ", which is not aligned to its ",
              matrix.alignment, "-byte type");
  }
  int64_t span = 0;
  if (__builtin_mul_overflow(matrix.rows - 1, matrix.ld, &span) ||
      __builtin_add_overflow(span, matrix.cols, &span) ||
      __builtin_mul_overflow(span, matrix.element_size, &span) || span > kMaxBytes) {
    fail_with(function, names.data, " is ", matrix.rows, " x ", matrix.cols, " with ", names.ld,
              " ", matrix.ld, ", which spans more than 2^56 bytes");
  }
}

bool overlap(const Argument& a, const Argument& b) {
  if (a.empty() || b.empty()) return false;
  Runs few(a);
  Runs many(b);
  if (few.end() <= many.first || many.end() <= few.first) return false;
  if (few.count > many.count) std::swap(few, many);

  const int64_t begin = few.run_ending_after(many.first);
  int64_t end = std::min(few.count, ceil_div(many.end() - few.first, few.pitch));
  // With equal pitches, later runs meet their neighbours just as the first two do.
  if (few.pitch == many.pitch) end = std::min(end, begin + 2);
  for (int64_t run = begin; run < end; ++run) {
    const int64_t address = few.first + run * few.pitch;
    if (many.touch(address, address + few.length)) return true;
  }
  return false;
}

bool same_elements(const Argument& a, const Argument& b) {
  return a.data == b.data && a.element_size == b.element_size && a.rows == b.rows &&
         a.cols == b.cols && (a.rows == 1 || a.ld == b.ld);
}

void fail_overlap(const char* function, const Argument& output, const Argument& other) {
  fail_with(function, "the output ", output.names->data, " (", output.data, ") overlaps ",
            other.names->data, " (", other.data, ")");
}

void fail_shape(const char* function, const Argument& matrix, int64_t rows, int64_t cols) {
  fail_with(function, matrix.names->data, " is ", shape_text(matrix.rows, matrix.cols),
            ", which does not match ", shape_text(rows, cols));
}

std::string shape_text(int64_t rows, int64_t cols) {
  return std::to_string(rows) + " x " + std::to_string(cols);
}

}  // namespace hl::detail
