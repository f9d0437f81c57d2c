// The ops that can be timed, apart from who implements them.
#pragma once

#include <string>
#include <vector>

#include "hl_base.h"

namespace hl::bench {

enum class Dtype { float32, float64, float16, bfloat16, int32 };

Dtype dtype_named(const std::string& name);
const char* name_of(Dtype dtype);

/// Returns visit(T{}) for the element type T.
template <class Visit>
auto with_type(Dtype dtype, Visit visit) {
  if (dtype == Dtype::float32) return visit(float{});
  if (dtype == Dtype::float64) return visit(double{});
  if (dtype == Dtype::float16) return visit(half{});
  if (dtype == Dtype::bfloat16) return visit(bfloat16{});
  return visit(int{});
}

/// An operand's shape, for an input x of rows x cols.
enum class Extent { none, matrix, per_row, per_column };

struct Op {
  const char* name;
  Extent output;
  Extent y;  // The second input.
  bool gives_index;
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

/// The implementation that this program times, or null if it has none.
Run find_op(const std::string& name, Dtype dtype, Place place);

}  // namespace hl::bench
