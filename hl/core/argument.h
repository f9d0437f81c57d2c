// A matrix as the caller passed it, and the checks that every op makes on one.
#pragma once

#include "hl/core/element.h"
#include "hl/core/error.h"
#include "hl/core/view.h"

namespace hl::detail {

/// What the caller knows a matrix's parameters as, for error messages.
struct ArgumentNames {
  const char* data;
  const char* rows;
  const char* cols;
  const char* ld;
};

struct Argument {
  const void* data;
  int64_t rows;
  int64_t cols;
  int64_t ld;
  int element_size;
  int alignment;
  bool is_const;
  const ArgumentNames* names;

  bool empty() const { return rows == 0 || cols == 0; }
  double bytes() const {
    return static_cast<double>(rows) * static_cast<double>(cols) * element_size;
  }
  int64_t begin() const { return reinterpret_cast<intptr_t>(data); }
  int64_t end() const { return begin() + ((rows - 1) * ld + cols) * element_size; }
};

template <class T>
Argument argument_of(const View<T>& view, const ArgumentNames& names) {
  return {view.data, view.rows,  view.cols,          view.ld,
          sizeof(T), alignof(T), std::is_const_v<T>, &names};
}

// The checks are inline, so that what the caller's types settle costs nothing. These word their
// failures.
enum class Flaw { negative_rows, negative_cols, short_ld, null, misaligned, vast };
[[noreturn]] HL_API void fail_matrix(const char* function, Argument matrix, Flaw flaw);
[[noreturn]] HL_API void fail_overlap(const char* function, Argument output, Argument other);
[[noreturn]] HL_API void fail_shape(const char* function, Argument matrix, int64_t rows,
                                    int64_t cols);
[[noreturn]] HL_API void fail_side_too_long(const char* function, Argument matrix);
[[noreturn]] HL_API void fail_too_many_to_index(const char* function, Argument matrix);

/// Refuses negative sizes, ld < cols and, if its memory is `used`, a null or misaligned pointer.
inline void check_matrix(const char* function, const Argument& matrix, bool used) {
  // Past any address space, and small enough that sums of byte offsets cannot overflow.
  constexpr int64_t kMaxElements = int64_t{1} << 53;
  if (matrix.rows < 0) fail_matrix(function, matrix, Flaw::negative_rows);
  if (matrix.cols < 0) fail_matrix(function, matrix, Flaw::negative_cols);
  if (matrix.rows > 1 && matrix.ld < matrix.cols) fail_matrix(function, matrix, Flaw::short_ld);
  if (!used || matrix.empty()) return;
  if (matrix.data == nullptr) fail_matrix(function, matrix, Flaw::null);
  if ((matrix.begin() & (matrix.alignment - 1)) != 0)
    fail_matrix(function, matrix, Flaw::misaligned);
  int64_t before_last_row = 0;
  if (__builtin_mul_overflow(matrix.rows - 1, matrix.ld, &before_last_row) ||
      before_last_row > kMaxElements - matrix.cols) {
    fail_matrix(function, matrix, Flaw::vast);
  }
}

inline void check_shape(const char* function, const Argument& matrix, int64_t rows, int64_t cols) {
  if (matrix.rows != rows || matrix.cols != cols) fail_shape(function, matrix, rows, cols);
}

/// For matrices whose spans of memory meet: whether their elements do.
HL_API bool rows_meet(Argument a, Argument b);

/// Whether two checked matrices share a byte of an element. Padding does not count.
inline bool overlap(const Argument& a, const Argument& b) {
  return !a.empty() && !b.empty() && a.begin() < b.end() && b.begin() < a.end() && rows_meet(a, b);
}

inline void check_apart(const char* function, const Argument& output, const Argument& other) {
  if (overlap(output, other)) fail_overlap(function, output, other);
}

/// Whether element (i, j) of one is element (i, j) of the other, for all i and j.
inline bool same_elements(const Argument& a, const Argument& b) {
  return a.data == b.data && a.element_size == b.element_size && a.rows == b.rows &&
         a.cols == b.cols && (a.rows == 1 || a.ld == b.ld);
}

}  // namespace hl::detail
