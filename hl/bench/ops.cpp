#include "hl/bench/ops.h"

namespace hl::bench {
namespace {

constexpr const char* kDtypeNames[] = {"float32", "float64", "float16", "bfloat16", "int32"};

template <class Items, class NameOf>
size_t position_named(const char* kind, const std::string& name, const Items& items,
                      NameOf name_of) {
  std::string known;
  for (size_t i = 0; i < std::size(items); ++i) {
    if (name == name_of(items[i])) return i;
    known += std::string(i == 0 ? "" : ", ") + name_of(items[i]);
  }
  throw Error(std::string("unknown ") + kind + " \"" + name + "\"; choose from " + known);
}

}  // namespace

Dtype dtype_named(const std::string& name) {
  return static_cast<Dtype>(
      position_named("dtype", name, kDtypeNames, [](const char* known) { return known; }));
}

const char* name_of(Dtype dtype) { return kDtypeNames[static_cast<int>(dtype)]; }

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = {
      {"copy", Extent::matrix, Extent::none, false},
      {"relu", Extent::matrix, Extent::none, false},
      {"sigmoid", Extent::matrix, Extent::none, false},
      {"tanh", Extent::matrix, Extent::none, false},
      {"gelu", Extent::matrix, Extent::none, false},
      {"mish", Extent::matrix, Extent::none, false},
      {"add", Extent::matrix, Extent::matrix, false},
      {"bias_add", Extent::matrix, Extent::per_column, false},
      {"row_scale", Extent::matrix, Extent::per_row, false},
      {"custom", Extent::matrix, Extent::matrix, false},
      {"row_sum", Extent::per_row, Extent::none, false},
      {"row_max", Extent::per_row, Extent::none, false},
      {"row_dot", Extent::per_row, Extent::matrix, false},
      {"row_argmax", Extent::per_row, Extent::none, true},
      {"row_log_sum_exp", Extent::per_row, Extent::none, false},
      {"col_sum", Extent::per_column, Extent::none, false},
      {"col_variance", Extent::per_column, Extent::none, false},
  };
  return ops;
}

const Op& op_named(const std::string& name) {
  return all_ops()[position_named("op", name, all_ops(), [](const Op& op) { return op.name; })];
}

}  // namespace hl::bench
