#include "hl/core/apply_layout.h"

namespace hl::detail {
namespace {

// Sizes of 1 give way to any other size, as in NumPy.
void broadcast_shapes(const Argument* arguments, ApplyLayout& layout) {
  int64_t rows = 1;
  int64_t cols = 1;
  for (int i = 0; i < layout.count; ++i) {
    const Argument& next = arguments[i];
    check_matrix(layout.function, next, rows != 0 && cols != 0);
    if ((next.rows != rows && next.rows != 1 && rows != 1) ||
        (next.cols != cols && next.cols != 1 && cols != 1)) {
      fail_shape(layout.function, next, rows, cols);
    }
    if (rows == 1) rows = next.rows;
    if (cols == 1) cols = next.cols;
  }
  layout.rows = rows;
  layout.cols = cols;
}

[[noreturn]] void fail_no_output(const Argument* arguments, const ApplyLayout& layout) {
  int i = 0;
  while (layout.operands[i].role == Role::input || arguments[i].is_const) ++i;
  fail_shape(layout.function, arguments[i], layout.rows, layout.cols);
}

// An operand that is only perhaps an output may overlap others, provided that it stays unchanged.
void check_overlaps(const Argument* arguments, ApplyLayout& layout) {
  for (int i = layout.primary; i < layout.count; ++i) {
    ApplyOperand& operand = layout.operands[i];
    for (int other = 0; other < layout.count && operand.stored(); ++other) {
      if (other == i) continue;
      const bool certain = operand.role == Role::output;
      if (same_elements(arguments[i], arguments[other])) {
        if (certain && layout.operands[other].role == Role::output &&
            layout.operands[other].stored()) {
          fail_overlap(layout.function, arguments[i], arguments[other]);
        }
      } else if (overlap(arguments[i], arguments[other])) {
        if (certain || i == layout.primary) {
          fail_overlap(layout.function, arguments[i], arguments[other]);
        }
        operand.guarded = true;
      }
    }
  }
}

void join_rows_if_packed(ApplyLayout& layout) {
  for (const ApplyOperand& operand : layout) {
    const bool scalar = operand.row_step == 0 && operand.col_step == 0;
    if (!scalar && !layout.packed(operand)) return;
  }
  layout.cols *= layout.rows;
  layout.rows = 1;
}

}  // namespace

ApplyLayout lay_out_apply(const char* function, const Argument* arguments, const Role* roles,
                          int count) {
  ApplyLayout layout;
  layout.function = function;
  layout.count = count;
  layout.primary = -1;
  broadcast_shapes(arguments, layout);
  for (int i = count - 1; i >= 0; --i) {
    const Argument& argument = arguments[i];
    const bool broadcast = argument.rows != layout.rows || argument.cols != layout.cols;
    const bool scalar = argument.rows == 1 && argument.cols == 1;
    layout.operands[i] = {static_cast<char*>(const_cast<void*>(argument.data)),
                          argument.rows == 1 ? 0 : argument.ld,
                          argument.cols != layout.cols || (scalar && broadcast) ? 0 : 1,
                          argument.element_size,
                          roles[i],
                          roles[i] != Role::input && (broadcast || argument.is_const),
                          argument.names->data};
    if (layout.operands[i].stored()) layout.primary = i;
  }
  if (layout.primary < 0) fail_no_output(arguments, layout);
  if (layout.empty()) return layout;
  check_overlaps(arguments, layout);
  join_rows_if_packed(layout);
  return layout;
}

std::string guard_problem(const ApplyOperand& operand) {
  return std::string("the functor changed ") + operand.name +
         ", which is broadcast, const or overlaps another operand";
}

const ArgumentNames* view_names() {
#define HL_VIEW(n) \
  { "view " #n, "view " #n "'s rows", "view " #n "'s cols", "view " #n "'s ld" }
  static constexpr ArgumentNames kNames[kMaxOperands] = {
      HL_VIEW(1),  HL_VIEW(2),  HL_VIEW(3),  HL_VIEW(4), HL_VIEW(5),  HL_VIEW(6),
      HL_VIEW(7),  HL_VIEW(8),  HL_VIEW(9),  HL_VIEW(10), HL_VIEW(11), HL_VIEW(12),
      HL_VIEW(13), HL_VIEW(14), HL_VIEW(15), HL_VIEW(16)};
#undef HL_VIEW
  return kNames;
}

void fail_mixed_places(const char* function, const Place* places) {
  int other = 1;
  while (places[other] == places[0]) ++other;
  const auto where = [&](int i) {
    return std::string(view_names()[i].data) + " is on the " +
           (places[i] == Place::cpu ? "CPU" : "GPU");
  };
  fail(function, where(0) + ", but " + where(other));
}

}  // namespace hl::detail
