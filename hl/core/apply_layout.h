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
  int primary;  // The first operand that is stored: engines align their accesses to it.
  ApplyOperand operands[kMaxOperands];

  bool empty() const { return rows == 0 || cols == 0; }
  const ApplyOperand* begin() const { return operands; }
  const ApplyOperand* end() const { return operands + count; }

  /// Whether the operand's rows follow each other without a gap.
  bool packed(const ApplyOperand& operand) const {
    return operand.col_step == 1 && (rows == 1 || operand.row_step == cols);
  }
};

/// Throws hl::Error if the call is refused.
HL_API ApplyLayout lay_out_apply(const char* function, const Argument* arguments, const Role* roles,
                                 int count);

/// The problem to report when a functor has changed a guarded operand.
std::string guard_problem(const ApplyOperand& operand);

/// The names of hl::apply's view at a position.
HL_API const ArgumentNames* view_names();

/// Names the first of `places` that differs from places[0].
[[noreturn]] HL_API void fail_mixed_places(const char* function, const Place* places);

}  // namespace hl::detail
