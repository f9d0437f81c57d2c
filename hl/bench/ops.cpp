#include "hl/bench/ops.h"

namespace hl::bench {
namespace {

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

std::vector<Op> list_ops() {
  std::vector<Op> ops;
  for (const harness::TableOp& op : harness::table_ops()) ops.push_back({op.name, op.facts, &op});
  constexpr harness::ViewFacts kMatrix{Extent::matrix};
  constexpr harness::ViewFacts kPerRow{Extent::per_row};
  constexpr harness::ViewFacts kPerColumn{Extent::per_column};
  ops.insert(ops.end(),
             {{"bias_add", {kMatrix, kMatrix, kPerColumn}, harness::find_table_op("add")},
              {"row_scale", {kMatrix, kMatrix, kPerRow}, harness::find_table_op("multiply")},
              {"custom", {kMatrix, kMatrix, kMatrix}, nullptr},
              {"row_log_sum_exp", {kPerRow, kMatrix}, nullptr}});
  for (const std::string name :
       {"user_serf", "user_logish", "user_mish", "user_swish", "user_gelu"}) {
    ops.insert(ops.end(), {{name, {kMatrix, kMatrix}, nullptr},
                           {name + "_backward", {kMatrix, kMatrix, kMatrix}, nullptr},
                           {name + "_backward_by_hand", {kMatrix, kMatrix, kMatrix}, nullptr}});
  }
  return ops;
}

}  // namespace

hl_dtype dtype_named(const std::string& name) {
  return static_cast<hl_dtype>(
      position_named("dtype", name, detail::kDtypeNames, [](const char* known) { return known; }));
}

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = list_ops();
  return ops;
}

const Op& op_named(const std::string& name) {
  return all_ops()[position_named("op", name, all_ops(), [](const Op& op) { return op.name; })];
}

}  // namespace hl::bench
