// What an operand is to the engine that reduces each row and then maps it.
#pragma once

#include "hl/core/config.h"

namespace hl::detail {

enum class RowUse : char {
  output,       // rows x cols.
  row_output,   // rows x 1: what the store functor gives it in column 0.
  column_sums,  // 1 x cols: the sum, over the rows, of what the store functor gives it.
  input,        // rows x cols, or broadcast.
  row_input,    // rows x 1, or 1 x 1.
  labels,       // A row_input of columns' numbers, which the engine checks.
};

HL_HOST_DEVICE constexpr bool is_written(RowUse use) { return use < RowUse::input; }

HL_HOST_DEVICE constexpr bool is_per_element(RowUse use) {
  return use == RowUse::output || use == RowUse::input;
}

HL_HOST_DEVICE constexpr bool is_row_input(RowUse use) { return use > RowUse::input; }

HL_HOST_DEVICE constexpr bool is_bad_label(int label, uint32_t cols, int ignored) {
  return static_cast<uint32_t>(label) >= cols && label != ignored;
}

}  // namespace hl::detail
