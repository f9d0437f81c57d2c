#include "hl/core/row_map_layout.h"

#include <algorithm>

namespace hl::detail {
namespace {

void check_shape_for(RowUse use, const Argument& given, const RowMapLayout& layout) {
  const bool read = !is_written(use);
  const bool one_row = use == RowUse::column_sums || (read && given.rows == 1);
  const bool one_column = use == RowUse::row_output || is_row_input(use);
  const int64_t rows = use == RowUse::column_sums ? 1 : layout.rows;
  const int64_t cols = one_column ? 1 : layout.cols;
  if ((given.rows != rows && !one_row) || (one_row && given.rows != 1) ||
      (given.cols != cols && !(read && given.cols == 1))) {
    fail_shape(layout.function, given, rows, cols);
  }
}

// The first output matrix gives the call its shape; without one, the first input that is least
// broadcast.
const Argument& largest_matrix(const RowMapSignature& signature, const Argument* arguments) {
  const RowUse* uses = signature.uses;
  int found = static_cast<int>(std::find_if(uses, uses + signature.count, is_per_element) - uses);
  const auto full_sides = [&](int i) {
    return (arguments[i].rows != 1 ? 1 : 0) + (arguments[i].cols != 1 ? 1 : 0);
  };
  for (int i = found + 1; i < signature.count && uses[found] == RowUse::input; ++i) {
    if (uses[i] == RowUse::input && full_sides(i) > full_sides(found)) found = i;
  }
  return arguments[found];
}

void check_overlaps(const RowMapLayout& layout, const Argument* arguments) {
  for (int i = 0; i < layout.count && is_written(layout.uses[i]); ++i) {
    for (int other = i + 1; other < layout.count; ++other) {
      const bool may_be_in_place =
          layout.uses[i] == RowUse::output && layout.uses[other] == RowUse::input;
      if (may_be_in_place && same_elements(arguments[i], arguments[other])) continue;
      check_apart(layout.function, arguments[i], arguments[other]);
    }
  }
}

}  // namespace

RowMapLayout lay_out_row_map(const char* function, const RowMapSignature& signature,
                             const Argument* arguments, int ignored_label) {
  const auto [dtype, count, loaded_end, uses] = signature;
  for (int i = 0; i < count; ++i) check_matrix(function, arguments[i], true);
  const Argument& full = largest_matrix(signature, arguments);
  if (full.rows > INT32_MAX || full.cols > INT32_MAX) fail_side_too_long(function, full);

  RowMapLayout layout;
  layout.function = function;
  layout.rows = full.rows;
  layout.cols = full.cols;
  layout.dtype = dtype;
  layout.count = count;
  layout.loaded_end = loaded_end;
  layout.ignored_label = ignored_label;
  layout.uses = uses;
  for (int i = 0; i < count; ++i) {
    const Argument& given = arguments[i];
    check_shape_for(uses[i], given, layout);
    layout.operands[i] = {static_cast<char*>(const_cast<void*>(given.data)),
                          given.rows == 1 ? 0 : given.ld,
                          uses[i] == RowUse::input && given.cols != layout.cols ? 0 : 1,
                          given.element_size,
                          is_written(uses[i]) ? Role::output : Role::input,
                          false,
                          given.names->data};
  }
  check_overlaps(layout, arguments);
  return layout;
}

std::string label_problem(const ApplyOperand& labels) {
  return std::string(labels.name) +
         " holds a label that is neither a column's number nor the ignored one";
}

}  // namespace hl::detail
