#include "hl/api/c/op_call.h"

#include "hl/runtime/context.h"

namespace hl::api {

using detail::name_of;
using detail::text;

OpCall::OpCall(const char* name, hl_context* ctx, const detail::ArgumentNames* names,
               const hl_view* const* operands, int operand_count)
    : function(name),
      context(HL_REQUIRE(ctx)),
      place(context.place()),
      views(operands),
      count(operand_count),
      scope_(function, context) {
  for (int i = 0; i < count; ++i) {
    const detail::Argument& matrix = arguments[i] = argument_of(function, *views[i], names[i]);
    if (place == Place::gpu && matrix.data != nullptr && !matrix.empty()) {
      context.check_reachable(function, matrix);
    }
  }
}

hl_dtype OpCall::shared_dtype(int first, bool integers) const {
  const hl_dtype dtype = views[first]->dtype;
  const char* name = arguments[first].names->data;
  for (int i = first + 1; i < count; ++i) {
    detail::check_same_dtype(function, arguments[i].names->data, views[i]->dtype, name, dtype);
  }
  if (dtype == HL_I32 && !integers) {
    detail::fail(function, text(name, " is int32, but this op needs a floating type"),
                 HL_ERROR_UNSUPPORTED);
  }
  return dtype;
}

void OpCall::check_output_dtype(hl_dtype one, hl_dtype other, int output) const {
  const hl_dtype dtype = views[output]->dtype;
  if (dtype == one || dtype == other) return;
  detail::fail(function,
               text(arguments[output].names->data, " is ", name_of(dtype), ", but must be ",
                    name_of(one), one != other ? text(" or ", name_of(other)) : ""));
}

double OpCall::bytes() const {
  double total = 0;
  for (int i = 0; i < count; ++i) total += arguments[i].bytes() * static_cast<double>(repeats[i]);
  return total;
}

}  // namespace hl::api
