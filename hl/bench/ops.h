// The ops that can be timed, apart from who implements them.
#pragma once

#include "hl/harness/table_ops.h"
#include "hl_base.h"

namespace hl::bench {

hl_dtype dtype_named(const std::string& name);

using harness::Extent;

struct Op {
  std::string name;
  std::vector<harness::ViewFacts> operands;  // The outputs come first.
  const harness::TableOp* in_libhl;          // Null for an op that only a user's functor gives.

  int outputs() const { return in_libhl != nullptr ? in_libhl->outputs : 1; }
};

const std::vector<Op>& all_ops();
const Op& op_named(const std::string& name);

/// x and a matrix y have leading dimension `ld`; vectors are packed.
struct Operands {
  void* out;
  const void* x;
  const void* y;
  int rows;
  int cols;
  int ld;
  int out_ld;
};

using Run = void (*)(const Operands&);

/// The implementation that is compiled into this program, or null if it has none.
Run find_op(const std::string& name, hl_dtype dtype, Place place);

/// The part of hl's that has the ops named user_..., in float32 and bfloat16.
Run find_user_activation(const std::string& name, hl_dtype dtype, Place place);

/// Whether the program is hl's own, and not a peer's.
bool times_libhl();

}  // namespace hl::bench
