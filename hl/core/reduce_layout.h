// Checks a row or column aggregate and reduces it to strides, in terms that know no device.
#pragma once

#include "hl/core/argument.h"

namespace hl::detail {

inline constexpr int kMaxReduceInputs = 2;

enum class Axis {
  row,     // One result for each row.
  column,  // One result for each column.
};

struct ReduceInput {
  const char* data;
  int64_t ld;
};

struct ReduceLayout {
  const char* function;
  int64_t rows;  // Both sizes fit an int.
  int64_t cols;
  int count;
  int element_size;
  ReduceInput inputs[kMaxReduceInputs];
  char* dst;
  int64_t dst_step;  // In elements, from one result to the next.

  const ReduceInput* begin() const { return inputs; }
  const ReduceInput* end() const { return inputs + count; }

  bool packed() const {
    bool all = true;
    for (const ReduceInput& input : *this) all = all && input.ld == cols;
    return all;
  }
};

/// The inputs share one type. Throws hl::Error if the call is refused.
template <class... More>
ReduceLayout lay_out_reduce(const char* function, Axis axis, const Argument& dst,
                            const Argument& first, const More&... more) {
  const int64_t rows = first.rows;
  const int64_t cols = first.cols;
  const auto check = [&](const Argument& matrix, int64_t wanted_rows, int64_t wanted_cols) {
    check_matrix(function, matrix, true);
    if (matrix.rows != wanted_rows || matrix.cols != wanted_cols) {
      fail_shape(function, matrix, wanted_rows, wanted_cols);
    }
  };
  const auto describe = [&](const Argument& input) {
    if (overlap(dst, input)) fail_overlap(function, dst, input);
    return ReduceInput{static_cast<const char*>(input.data),
                       rows > 1 && cols > 0 ? input.ld : cols};
  };
  (check(first, rows, cols), ..., check(more, rows, cols));
  if (rows > INT32_MAX || cols > INT32_MAX) fail_side_too_long(function, first);
  check(dst, axis == Axis::row ? rows : 1, axis == Axis::row ? 1 : cols);
  return {function,
          rows,
          cols,
          1 + sizeof...(More),
          first.element_size,
          {describe(first), describe(more)...},
          static_cast<char*>(const_cast<void*>(dst.data)),
          axis == Axis::row ? dst.ld : 1};
}

}  // namespace hl::detail
