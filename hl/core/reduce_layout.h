// Checks a row, column or whole-matrix aggregate and reduces it to strides, in terms that know no
// device.
#pragma once

#include "hl/core/argument.h"

namespace hl::detail {

inline constexpr int kMaxReduceInputs = 2;

enum class Axis {
  row,     // One result for each row.
  column,  // One result for each column.
  whole,   // One result.
};

struct ReduceInput {
  const char* data;
  int64_t ld;  // 0 broadcasts one row.
};

/// A packed matrix that is reduced whole is described as one row, of any length. Otherwise both
/// sizes fit an int.
struct ReduceLayout {
  const char* function;
  int64_t rows;
  int64_t cols;
  int count;
  int element_size;
  ReduceInput inputs[kMaxReduceInputs];
  char* dst;
  int64_t dst_step;  // In elements, from one result to the next.
  int dst_size;      // Of an element.

  const ReduceInput* begin() const { return inputs; }
  const ReduceInput* end() const { return inputs + count; }

  bool packed() const {
    bool all = true;
    for (const ReduceInput& input : *this) all = all && input.ld == cols;
    return all;
  }

  /// Whether the row engine can reduce the whole matrix.
  bool is_one_row() const { return rows == 1 && cols <= INT32_MAX; }
};

/// The inputs share one type. `counts_in_int` is for an aggregate that takes an index, or its count
/// as an int. Throws hl::Error if the call is refused.
template <class... More>
ReduceLayout lay_out_reduce(const char* function, Axis axis, bool counts_in_int,
                            const Argument& dst, const Argument& first, const More&... more) {
  (check_matrix(function, first, true), ..., check_matrix(function, more, true));
  const Argument* full = &first;
  ((full = first.rows == 1 ? &more : full), ...);
  const int64_t rows = full->rows;
  const int64_t cols = first.cols;
  (check_shape(function, more, more.rows == 1 ? 1 : rows, cols), ...);
  check_matrix(function, dst, true);
  check_shape(function, dst, axis == Axis::row ? rows : 1, axis == Axis::column ? cols : 1);
  const auto describe = [&](const Argument& input) {
    check_apart(function, dst, input);
    const int64_t ld = input.rows == 1 ? 0 : input.ld;
    return ReduceInput{static_cast<const char*>(input.data), rows > 1 && cols > 0 ? ld : cols};
  };
  ReduceLayout layout{function,
                      rows,
                      cols,
                      1 + sizeof...(More),
                      first.element_size,
                      {describe(first), describe(more)...},
                      static_cast<char*>(const_cast<void*>(dst.data)),
                      axis == Axis::row ? dst.ld : 1,
                      dst.element_size};
  if (axis == Axis::whole && counts_in_int && rows * cols > INT32_MAX) {
    fail_too_many_to_index(function, *full);
  }
  if (axis == Axis::whole && layout.packed()) {
    layout.rows = 1;
    layout.cols = layout.inputs[0].ld = layout.inputs[1].ld = rows * cols;
  } else if (rows > INT32_MAX || cols > INT32_MAX) {
    fail_side_too_long(function, *full);
  }
  return layout;
}

}  // namespace hl::detail
