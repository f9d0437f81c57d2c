// Checks an element-wise call and reduces it to strides, in terms that know no device.
#pragma once

#include "hl/core/argument.h"
#include "hl/core/role.h"

namespace hl::detail {

inline constexpr int kMaxOperands = 16;

struct ApplyOperand {
  char* data;
  int64_t row_step;  // In elements; 0 broadcasts one row.
  int col_step;      // 1, or 0 to broadcast one column.
  int element_size;
  Role role;
  bool guarded;  // The functor could change it, and that would be an error.
  const char* name;

  bool stored() const { return role != Role::input && !guarded; }
  char* at(int64_t row, int64_t col) const {
    return data + (row * row_step + col * col_step) * element_size;
  }
};

/// A matrix whose operands are all packed or scalar is described as one long row.
struct ApplyLayout {
  const char* function;
  int64_t rows;
  int64_t cols;
  int count;
  int primary;       // The first operand that is stored: engines align their accesses to it.
  bool only_writes;  // There is one operand, and it is not read.
  ApplyOperand operands[kMaxOperands];

  bool empty() const { return rows == 0 || cols == 0; }
  const ApplyOperand* begin() const { return operands; }
  const ApplyOperand* end() const { return operands + count; }

  /// Whether the operand's rows follow each other without a gap.
  bool packed(const ApplyOperand& operand) const {
    return operand.col_step == 1 && (rows == 1 || operand.row_step == cols);
  }
};

#define HL_VIEW(n) {"view " #n, "view " #n "'s rows", "view " #n "'s cols", "view " #n "'s ld"}
/// The names of the view at each position of a call.
inline constexpr ArgumentNames kViewNames[kMaxOperands] = {
    HL_VIEW(1),  HL_VIEW(2),  HL_VIEW(3),  HL_VIEW(4),  HL_VIEW(5),  HL_VIEW(6),
    HL_VIEW(7),  HL_VIEW(8),  HL_VIEW(9),  HL_VIEW(10), HL_VIEW(11), HL_VIEW(12),
    HL_VIEW(13), HL_VIEW(14), HL_VIEW(15), HL_VIEW(16)};
#undef HL_VIEW

/// For views that are not all on the CPU, nor all on a CUDA device.
[[noreturn]] HL_API void fail_places(const char* function, const Place* places, int count);

/// The problem to report when a functor has changed a guarded operand.
std::string guard_problem(const ApplyOperand& operand);

/// The steps of lay_out_apply. Each is called once for each operand, not in a loop, so that the
/// compiler folds away what the operand's type settles.
class ApplyChecks {
 public:
  ApplyChecks(const Argument* arguments, ApplyLayout& layout)
      : arguments_(arguments), layout_(layout) {}

  /// Sizes of 1 give way to any other size, as in NumPy.
  void widen_shape(int i) {
    const Argument& next = arguments_[i];
    check_matrix(layout_.function, next, !layout_.empty());
    if ((next.rows != layout_.rows && next.rows != 1 && layout_.rows != 1) ||
        (next.cols != layout_.cols && next.cols != 1 && layout_.cols != 1)) {
      fail_shape(layout_.function, next, layout_.rows, layout_.cols);
    }
    if (layout_.rows == 1) layout_.rows = next.rows;
    if (layout_.cols == 1) layout_.cols = next.cols;
  }

  void describe(int i, Role role) {
    const Argument& argument = arguments_[i];
    const bool broadcast = argument.rows != layout_.rows || argument.cols != layout_.cols;
    layout_.operands[i] = {
        static_cast<char*>(const_cast<void*>(argument.data)),
        argument.rows == 1 ? 0 : argument.ld,
        broadcast && argument.cols == 1 && (layout_.cols != 1 || argument.rows == 1) ? 0 : 1,
        argument.element_size,
        role,
        role != Role::input && (broadcast || argument.is_const),
        argument.names->data};
    if (layout_.primary < 0 && layout_.operands[i].stored()) layout_.primary = i;
  }

  /// With no output of the full shape, blames the first operand that could have been one.
  void require_output(int i) const {
    if (layout_.primary < 0 && layout_.operands[i].role != Role::input && !arguments_[i].is_const) {
      fail_shape(layout_.function, arguments_[i], layout_.rows, layout_.cols);
    }
  }

  /// An operand that is only perhaps an output may overlap others, if it then stays unchanged.
  void check_overlap(int i, int other) {
    ApplyOperand& operand = layout_.operands[i];
    if (i == other || !operand.stored()) return;
    const bool certain = operand.role == Role::output;
    if (same_elements(arguments_[i], arguments_[other])) {
      const ApplyOperand& twin = layout_.operands[other];
      if (!certain || twin.role != Role::output || !twin.stored()) return;
    } else if (!overlap(arguments_[i], arguments_[other])) {
      return;
    }
    if (certain || i == layout_.primary)
      fail_overlap(layout_.function, arguments_[i], arguments_[other]);
    operand.guarded = true;
  }

  bool packed_or_scalar(int i) const {
    const ApplyOperand& operand = layout_.operands[i];
    return layout_.packed(operand) || (operand.row_step == 0 && operand.col_step == 0);
  }

 private:
  const Argument* arguments_;
  ApplyLayout& layout_;
};

/// each(step) calls step(i) for each of the `count` operands. Throws hl::Error if the call is
/// refused.
template <class RoleOf, class Each>
ApplyLayout lay_out_apply(const char* function, const Argument* arguments, int count,
                          bool only_writes, RoleOf role_of, Each each) {
  ApplyLayout layout;
  layout.function = function;
  layout.rows = layout.cols = 1;
  layout.count = count;
  layout.primary = -1;
  layout.only_writes = count == 1 && only_writes;
  ApplyChecks checks(arguments, layout);
  each([&](int i) { checks.widen_shape(i); });
  each([&](int i) { checks.describe(i, role_of(i)); });
  each([&](int i) { checks.require_output(i); });
  if (layout.empty()) return layout;
  each([&](int output) {
    if (role_of(output) != Role::input) each([&](int i) { checks.check_overlap(output, i); });
  });
  bool one_row = true;
  each([&](int i) { one_row = one_row && checks.packed_or_scalar(i); });
  if (one_row) {
    layout.cols *= layout.rows;
    layout.rows = 1;
  }
  return layout;
}

/// The same, for roles that are known when compiling.
template <class OpRoles, int... I>
ApplyLayout lay_out_apply(const char* function, const Argument* arguments,
                          std::integer_sequence<int, I...> /*positions*/) {
  return lay_out_apply(
      function, arguments, sizeof...(I), OpRoles::only_writes, [](int i) { return OpRoles::of(i); },
      [](auto step) { (step(I), ...); });
}

}  // namespace hl::detail
