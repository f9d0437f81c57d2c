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
HL_API ReduceLayout lay_out_reduce(const char* function, Axis axis, const Argument& dst,
                                   const Argument* inputs, int count);

}  // namespace hl::detail
