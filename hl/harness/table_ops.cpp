#include "hl/harness/table_ops.h"

#include "hl/api/classes/ops.h"

#define HL_TEXT(name) #name,
#define HL_ARG_TEXT(type, name, fallback) #name,
#define HL_TAKE(name) const auto& name = *operands++;
#define HL_TAKE_ARG(type, name, fallback) const auto name = static_cast<type>(*scalars++);

#define HL_DESCRIBE(name, kind, parameters, ...)                                          \
  {#name,                                                                                 \
   detail::OpKind::kind,                                                                  \
   {parameters(HL_TEXT, HL_TEXT, HL_NOTHING)},                                            \
   {parameters(HL_NOTHING, HL_NOTHING, HL_ARG_TEXT)},                                     \
   [](hl_context* ctx, const hl_view* operands, [[maybe_unused]] const double* scalars) { \
     parameters(HL_TAKE, HL_TAKE, HL_TAKE_ARG);                                           \
     return hl_##name(ctx, parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_ARG_NAME));         \
   },                                                                                     \
   [](const Out* operands, [[maybe_unused]] const double* scalars) {                      \
     parameters(HL_TAKE, HL_TAKE, HL_TAKE_ARG);                                           \
     hl::name(parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_ARG_NAME));                      \
   }},

namespace hl::harness {

const std::vector<TableOp>& table_ops() {
  static const std::vector<TableOp> ops = {HL_OPS(HL_DESCRIBE)};
  return ops;
}

const TableOp* find_table_op(const std::string& name) {
  for (const TableOp& op : table_ops()) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

}  // namespace hl::harness
