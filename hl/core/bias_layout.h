// Checks a backward pass with a bias gradient, in terms that know no device.
#pragma once

#include "hl/core/apply_layout.h"
#include "hl/core/reduce_layout.h"

namespace hl::detail {

/// Writing dx and then summing its columns.
struct BiasLayout {
  enum Operand { kDx, kDy, kX, kBias };

  ApplyLayout map;
  ReduceLayout sum;
};

/// The arguments are dx, dbias, dy, x and bias. Throws hl::Error if the call is refused.
HL_API BiasLayout lay_out_bias_backward(const char* function, const Argument* arguments);

}  // namespace hl::detail
