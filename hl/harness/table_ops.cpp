#include "hl/harness/table_ops.h"

#include <algorithm>

#include "hl/api/classes/ops.h"

#define HL_ONE_MORE(name) +1
#define HL_TEXT(name) #name,
#define HL_ARG_TEXT(type, name, fallback) #name,
#define HL_TAKE(name) const auto& name = *operands++;
#define HL_TAKE_ARG(type, name, fallback) const auto name = take<type>(scalars);

#define HL_DESCRIBE(name, kind, parameters, ...)                                                \
  {#name,                                                                                       \
   detail::OpKind::kind,                                                                        \
   1 parameters(HL_NOTHING, HL_ONE_MORE, HL_NOTHING, HL_NOTHING),                               \
   {parameters(HL_TEXT, HL_TEXT, HL_TEXT, HL_NOTHING)},                                         \
   {parameters(HL_NOTHING, HL_NOTHING, HL_NOTHING, HL_ARG_TEXT)},                               \
   [](hl_context* ctx, const hl_view* operands, [[maybe_unused]] const double* scalars) {       \
     parameters(HL_TAKE, HL_TAKE, HL_TAKE, HL_TAKE_ARG);                                        \
     return hl_##name(ctx, parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_NEXT_NAME, HL_ARG_NAME)); \
   },                                                                                           \
   [](const Out* operands, [[maybe_unused]] const double* scalars) {                            \
     parameters(HL_TAKE, HL_TAKE, HL_TAKE, HL_TAKE_ARG);                                        \
     hl::name(parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_NEXT_NAME, HL_ARG_NAME));              \
   }},

namespace hl::harness {
namespace {

template <class T>
T take(const double*& scalars) {
  return static_cast<T>(*scalars++);
}

template <>
hl_activation take(const double*& scalars) {
  return {static_cast<hl_activation_kind>(take<int>(scalars)), take<double>(scalars),
          take<double>(scalars)};
}

std::vector<TableOp> describe_ops() {
  std::vector<TableOp> ops = {HL_OPS(HL_DESCRIBE)};
  for (TableOp& op : ops) {
    if (op.takes_activation()) op.scalars.insert(op.scalars.end(), {"alpha", "beta"});
  }
  return ops;
}

}  // namespace

const std::vector<std::string>& activation_names() {
#define HL_NAME(X, name, KIND, count) #name,
  static const std::vector<std::string> names = {HL_ACTIVATIONS(HL_NAME, )};
  return names;
}

bool TableOp::is_activation() const {
  const std::vector<std::string>& names = activation_names();
  return std::any_of(names.begin(), names.end(), [&](const std::string& activation) {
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
