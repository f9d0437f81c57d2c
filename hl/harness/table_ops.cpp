#include "hl/harness/table_ops.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <regex>

#include "hl/api/classes/ops.h"
#include "hl/core/symdiag.h"

#define HL_TEXT(name) #name,
#define HL_ARG_TEXT(type, name, fallback) #name,
#define HL_TAKE(name) const auto& name = *operands++;
#define HL_TAKE_ARG(type, name, fallback) const auto name = take<type>(scalars);

#define HL_DESCRIBE(name, kind, parameters, ...)                                                \
  {#name,                                                                                       \
   detail::OpKind::kind,                                                                        \
   HL_OUTPUTS_OF(parameters),                                                                   \
   {parameters(HL_TEXT, HL_TEXT, HL_TEXT, HL_NOTHING)},                                         \
   {parameters(HL_NOTHING, HL_NOTHING, HL_NOTHING, HL_ARG_TEXT)},                               \
   [](hl_context* ctx, const hl_view* operands, [[maybe_unused]] const double* scalars) {       \
     parameters(HL_TAKE, HL_TAKE, HL_TAKE, HL_TAKE_ARG);                                        \
     return hl_##name(ctx, parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_NEXT_NAME, HL_ARG_NAME)); \
   },                                                                                           \
   [](const Out* operands, [[maybe_unused]] const double* scalars) {                            \
     parameters(HL_TAKE, HL_TAKE, HL_TAKE, HL_TAKE_ARG);                                        \
     hl::name(parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_NEXT_NAME, HL_ARG_NAME));              \
   },                                                                                           \
   {}},

namespace hl::harness {
namespace {

// The first rule whose two patterns match the op's name and the parameter's applies.
template <class Fact>
struct Rule {
  Rule(const char* ops, const char* parameters, Fact fact)
      : ops(ops), parameters(parameters), fact(fact) {}

  std::regex ops;
  std::regex parameters;
  Fact fact;
};

template <class Fact>
Fact fact_for(const std::vector<Rule<Fact>>& rules, const std::string& op,
              const std::string& parameter) {
  for (const Rule<Fact>& rule : rules) {
    if (std::regex_match(parameter, rule.parameters) && std::regex_match(op, rule.ops)) {
      return rule.fact;
    }
  }
  throw Error("hl/harness/table_ops.cpp has no rule for " + parameter + " of " + op);
}

constexpr bool kUpdated = true;
constexpr const char* kNeedPositiveInputs = "(log|sqrt|pow)(_backward|_scalar)?";

// clang-format off
const std::vector<Rule<ViewFacts>>& view_rules() {
  static const std::vector<Rule<ViewFacts>> rules = {
      {"copy",                   ".*",                 {Extent::matrix,     Typing::any}},
      {kNeedPositiveInputs,      ".*",                 {Extent::matrix,     Typing::same,         Holds::positive}},
      {"transpose",              "out",                {Extent::transposed}},
      {"gemm.*",                 "c",                  {Extent::matrix,     Typing::may_be_float}},
      {"gemm.*",                 "b",                  {Extent::square}},
      {"gemv",                   "y",                  {Extent::per_row,    Typing::may_be_float}},
      {"gemv",                   "x",                  {Extent::per_column}},
      {"row_sort",               "out",                {Extent::matrix}},
      {"row_argsort",            "indices",            {Extent::matrix,     Typing::int32}},
      {"row_.*_scan",            "out",                {Extent::matrix,     Typing::may_be_float}},
      {"row_arg.*",              "out",                {Extent::per_row,    Typing::int32}},
      {"col_arg.*",              "out",                {Extent::per_column, Typing::int32}},
      {"all_arg.*",              "out",                {Extent::one,        Typing::int32}},
      {"row_.*",                 "out",                {Extent::per_row,    Typing::may_be_float}},
      {"col_.*",                 "out",                {Extent::per_column, Typing::may_be_float}},
      {"all_.*",                 "out",                {Extent::one,        Typing::may_be_float}},
      {"row_top_k",              "values",             {Extent::k_per_row}},
      {"row_top_k",              "indices",            {Extent::k_per_row,  Typing::int32}},
      {".*_add_rows|add_elements","out",                {Extent::matrix,     Typing::may_be_float, Holds::anything, kUpdated}},
      {"gather_cols",            "indices",            {Extent::per_column, Typing::int32,        Holds::columns}},
      {".*",                     "indices",            {Extent::per_row,    Typing::int32,        Holds::rows}},
      {".*",                     "positions",          {Extent::pair_per_row,Typing::int32,       Holds::positions}},
      {"lookup",                 "out",                {Extent::per_row}},
      {"add_elements|log_like.*","weights",            {Extent::per_row}},
      {"log_likelihood.*",       "d?out",              {Extent::one,        Typing::computed}},
      {"log_likelihood.*",       "p",                  {Extent::matrix,     Typing::same,         Holds::positive}},
      {"log_likelihood.*",       "dp",                 {Extent::matrix,     Typing::may_be_float}},
      {"sum_row_ranges",         "out",                {Extent::per_segment,Typing::may_be_float}},
      {"sum_row_ranges",         "ranges",             {Extent::pair_per_segment,Typing::int32,   Holds::row_bounds}},
      {"sum_col_ranges",         "out",                {Extent::per_group,  Typing::may_be_float}},
      {"sum_col_ranges",         "ranges",             {Extent::pair_per_group,Typing::int32,     Holds::column_bounds}},
      {"splice.*",               "d?y",                {Extent::spliced}},
      {"splice.*",               "dx",                 {Extent::matrix,     Typing::may_be_float}},
      {"splice.*",               "offsets",            {Extent::k,          Typing::int32,        Holds::offsets}},
      {"segment_.*",             "d?y",                {Extent::per_segment,Typing::may_be_float}},
      {"segment_.*",             "starts",             {Extent::segment_bounds,Typing::int32,     Holds::row_bounds}},
      {"group_.*",               "y",                  {Extent::per_group,  Typing::may_be_float}},
      {"group_.*",               "dy",                 {Extent::per_group}},
      {"symdiag_.*",             "values",             {Extent::packed_blocks}},
      {"symdiag_.*",             "blocks",             {Extent::full_blocks}},
      {"symdiag_.*",             "row_map",            {Extent::row_bounds, Typing::int32,        Holds::block_bounds}},
      {"symdiag_.*",             "columns",            {Extent::per_block,  Typing::int32,        Holds::rows}},
      {"linear_layer.*",         "weights",            {Extent::square}},
      {"linear_layer_backward",  "dweights",           {Extent::square,     Typing::may_be_float}},
      {"linear_layer_backward",  "saved",              {Extent::matrix,     Typing::same,         Holds::anything, kUpdated}},
      {"binary_cross_entropy.*", "targets",            {Extent::matrix,     Typing::same,         Holds::probabilities}},
      {"binary_cross_entropy.*", "d?loss",             {Extent::matrix}},
      {"mean_squared_error.*",   "d?loss",             {Extent::one,        Typing::may_be_float}},
      {"batch_norm",             "running_.*",         {Extent::per_column, Typing::may_be_float, Holds::positive, kUpdated}},
      {"batch_norm.*",           "variance",           {Extent::per_column, Typing::may_be_float, Holds::positive}},
      {"batch_norm.*",           "mean|gamma|beta",    {Extent::per_column, Typing::may_be_float}},
      {".*_step",                "v",                  {Extent::matrix,     Typing::may_be_float, Holds::positive, kUpdated}},
      {".*_step",                "weights|velocity|m", {Extent::matrix,     Typing::may_be_float, Holds::anything, kUpdated}},
      {"clip_by_global_norm",    "norm",               {Extent::one,        Typing::computed}},
      {"clip_by_global_norm",    ".*",                 {Extent::matrix,     Typing::may_be_float, Holds::anything, kUpdated}},
      {".*",                     "bias|gamma|beta",    {Extent::per_column}},
      {".*",                     "d(bias|gamma|beta)", {Extent::per_column, Typing::may_be_float}},
      {".*",                     "d?loss",             {Extent::per_row,    Typing::may_be_float}},
      {".*",                     "labels",             {Extent::per_row,    Typing::int32,        Holds::labels}},
      {".*",                     ".*",                 {Extent::matrix}}};
  return rules;
}

const std::vector<Rule<double>>& scalar_rules() {
  static const std::vector<Rule<double>> rules = {
      {"gem.*|.*_(sum|dot)_scaled", "beta", 0},  // Any other would make the op read its output.
      {"group_pnorm.*", "p", 2},
      {".*", "value|alpha", 1.5},
      {".*", "beta|p|amount", 0.5},
      {".*", "low", -1},
      {".*", "high|stddev|count|step|max_norm", 1},
      {".*", "momentum|beta1|beta2", 0.9},
      {".*", "rate|weight_decay|eps", 1e-3},
      {".*", "trans_.|stride_.|correction|seed|offset|mean|nesterov|descending", 0},
      {".*", "ignored_label", -100}};
  return rules;
}
// clang-format on

template <class T>
T take(const double*& scalars) {
  return static_cast<T>(*scalars++);
}

template <>
hl_activation take(const double*& scalars) {
  return {static_cast<hl_activation_kind>(take<int>(scalars)), take<double>(scalars),
          take<double>(scalars)};
}

TableOp describe_clip() {
  return {"clip_by_global_norm",
          detail::OpKind::listed,
          3,
          {"norm", "matrices[0]", "matrices[1]"},
          {"max_norm"},
          [](hl_context* ctx, const hl_view* views, const double* scalars) {
            return hl_clip_by_global_norm(ctx, views[0], views + 1, 2, scalars[0]);
          },
          [](const Out* operands, const double* scalars) {
            clip_by_global_norm(operands[0], {operands[1], operands[2]}, scalars[0]);
          },
          {}};
}

std::vector<TableOp> describe_ops() {
  std::vector<TableOp> ops = {HL_OPS(HL_DESCRIBE) describe_clip()};
  for (TableOp& op : ops) {
    if (op.takes_activation()) op.scalars.insert(op.scalars.end(), {"alpha", "beta"});
    for (const std::string& view : op.views)
      op.facts.push_back(fact_for(view_rules(), op.name, view));
  }
  return ops;
}

}  // namespace

hl_dtype ViewFacts::dtype(hl_dtype matrices, bool widen) const {
  if (typing == Typing::int32) return HL_I32;
  const bool wide = typing == Typing::computed || (typing == Typing::may_be_float && widen);
  return wide ? detail::compute_dtype(matrices) : matrices;
}

hl_view view_of(Extent extent, Sizes sizes, hl_dtype dtype) {
  const auto packed = [&](int64_t rows, int64_t cols) {
    return hl_view{nullptr, rows, cols, cols, dtype};
  };
  const int64_t segments = detail::ceil_div(sizes.rows, std::max<int64_t>(sizes.k, 1));
  const int64_t groups = sizes.cols / std::max<int64_t>(std::gcd(sizes.cols, sizes.k), 1);
  switch (extent) {
    case Extent::matrix:
      return packed(sizes.rows, sizes.cols);
    case Extent::per_row:
      return packed(sizes.rows, 1);
    case Extent::per_column:
      return packed(1, sizes.cols);
    case Extent::transposed:
      return packed(sizes.cols, sizes.rows);
    case Extent::square:
      return packed(sizes.cols, sizes.cols);
    case Extent::k_per_row:
      return packed(sizes.rows, sizes.k);
    case Extent::pair_per_row:
      return packed(sizes.rows, 2);
    case Extent::k:
      return packed(1, sizes.k);
    case Extent::spliced:
      return packed(sizes.rows, sizes.k * sizes.cols);
    case Extent::per_segment:
      return packed(segments, sizes.cols);
    case Extent::segment_bounds:
      return packed(1, segments + 1);
    case Extent::per_group:
      return packed(sizes.rows, groups);
    case Extent::pair_per_segment:
      return packed(segments, 2);
    case Extent::pair_per_group:
      return packed(groups, 2);
    case Extent::row_bounds:
      return packed(1, sizes.rows + 1);
    case Extent::per_block:
      return packed(1, sizes.rows * sizes.k);
    case Extent::packed_blocks:
      return packed(sizes.rows * sizes.k, symdiag_size(static_cast<int>(sizes.cols)));
    case Extent::full_blocks:
      return packed(sizes.rows * sizes.k * sizes.cols, sizes.cols);
    case Extent::one:
      break;
  }
  return packed(1, 1);
}

std::vector<int> indices_for(const ViewFacts& facts, Sizes sizes, uint32_t seed) {
  const hl_view shape = view_of(facts.extent, sizes, HL_I32);
  const int64_t count = shape.rows * shape.cols;
  const bool in_pairs =
      facts.extent == Extent::pair_per_segment || facts.extent == Extent::pair_per_group;
  const auto value_at = [&](int64_t i) -> int64_t {
    const auto bound = [&](int64_t limit) {
      return in_pairs ? (i + 1) / 2 * limit / shape.rows
                      : i * limit / std::max<int64_t>(count - 1, 1);
    };
    switch (facts.holds) {
      case Holds::rows:
        return i % sizes.rows;
      case Holds::columns:
        return i % sizes.cols;
      case Holds::positions:
        return i % std::min(sizes.rows, sizes.cols);
      case Holds::offsets:
        return i - count / 2;
      case Holds::row_bounds:
        return bound(sizes.rows);
      case Holds::column_bounds:
        return bound(sizes.cols);
      default:
        return i * sizes.k;
    }
  };
  std::vector<int> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<int>(value_at(i));
  if (facts.holds < Holds::offsets) std::ranges::shuffle(values, std::mt19937(seed));
  return values;
}

std::vector<double> TableOp::valid_scalars(hl_activation_kind activation) const {
  std::vector<double> values;
  values.reserve(scalars.size());
  for (const std::string& scalar : scalars) {
    values.push_back(scalar == "f" ? static_cast<int>(activation)
                                   : fact_for(scalar_rules(), name, scalar));
  }
  return values;
}

const std::vector<std::string>& activation_names() {
#define HL_NAME(X, name, KIND, count) #name,
  static const std::vector<std::string> names = {HL_ACTIVATIONS(HL_NAME, )};
  return names;
}

bool TableOp::is_activation() const {
  const std::vector<std::string>& names = activation_names();
  return std::ranges::any_of(names, [&](const std::string& activation) {
    return name == activation || name == activation + "_backward";
  });
}

const std::vector<TableOp>& table_ops() {
  static const std::vector<TableOp> ops = describe_ops();
  return ops;
}

const TableOp* find_table_op(const std::string& name) {
  for (const TableOp& op : table_ops()) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

}  // namespace hl::harness
