// Checks a call that reduces each row and then maps it, in terms that know no device.
#pragma once

#include "hl/core/apply_layout.h"
#include "hl/core/dtype.h"
#include "hl/core/row_use.h"

namespace hl::detail {

/// The outputs come first. Both sizes fit an int.
struct RowMapLayout {
  const char* function;
  int64_t rows;
  int64_t cols;
  hl_dtype dtype;  // Of the operands that have a value for each element.
  int count;
  int loaded_end;  // The inputs before this go to the load functor, and the rest to the store.
  int ignored_label;
  const RowUse* uses;
  ApplyOperand operands[kMaxOperands];

  bool empty() const { return rows == 0 || cols == 0; }
  int element_size() const { return size_of(dtype); }
  int compute_size() const { return size_of(compute_dtype(dtype)); }

  int how_many(RowUse use) const {
    int found = 0;
    for (int i = 0; i < count; ++i) found += uses[i] == use ? 1 : 0;
    return found;
  }
};

/// What the functors' and operands' types settle.
struct RowMapSignature {
  hl_dtype dtype;
  int count;
  int loaded_end;
  const RowUse* uses;
};

/// Throws hl::Error if the call is refused.
HL_API RowMapLayout lay_out_row_map(const char* function, const RowMapSignature& signature,
                                    const Argument* arguments, int ignored_label);

/// The problem to report for a bad label, up to found_at().
HL_API std::string label_problem(const ApplyOperand& labels);

}  // namespace hl::detail
