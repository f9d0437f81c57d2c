// A matrix as the caller passed it, and the checks that every op makes on one.
#pragma once

#include <string>

#include "hl/core/element.h"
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
};

template <class T>
Argument argument_of(const View<T>& view, const ArgumentNames& names) {
  return {view.data, view.rows, view.cols, view.ld, sizeof(T), alignof(T), std::is_const_v<T>,
          &names};
}

/// Throws hl::Error with "function: problem".
[[noreturn]] HL_API void fail(const char* function, const std::string& problem);

/// Refuses negative sizes, ld < cols and, if its memory is `used`, a null or misaligned pointer.
void check_matrix(const char* function, const Argument& matrix, bool used);

/// Whether two checked matrices share a byte of an element. Padding does not count.
bool overlap(const Argument& a, const Argument& b);

/// Whether element (i, j) of one is element (i, j) of the other, for all i and j.
bool same_elements(const Argument& a, const Argument& b);

[[noreturn]] void fail_overlap(const char* function, const Argument& output, const Argument& other);

[[noreturn]] void fail_shape(const char* function, const Argument& matrix, int64_t rows,
                             int64_t cols);

std::string shape_text(int64_t rows, int64_t cols);

}  // namespace hl::detail
