#include "hl/api/c/functor_kinds.h"

#include "hl/api/check.h"

namespace hl::api {

ReduceOperands::ReduceOperands(const OpCall& call, detail::Axis axis, bool counts_in_int)
    : layout(lay_out(call, axis, counts_in_int)) {}

HL_FLATTEN detail::ReduceLayout ReduceOperands::lay_out(const OpCall& call, detail::Axis axis,
                                                        bool counts_in_int) {
  const char* function = call.function;
  const detail::Argument& out = call.arguments[0];
  if (call.count == 2) return lay_out_reduce(function, axis, counts_in_int, out, call.arguments[1]);
  detail::Argument inputs[] = {call.arguments[1], call.arguments[2]};
  const int narrow = inputs[0].cols == 1 ? 0 : 1;
  detail::Argument& column = inputs[narrow];
  const detail::Argument& other = inputs[1 - narrow];
  if (column.cols == 1 && other.cols != 1) {
    check_matrix(function, column, true);
    check_matrix(function, out, true);
    check_matrix(function, other, true);
    check_apart(function, out, column);
    // A row beside a column is more likely a mistake than a wish for their outer product.
    if (column.rows != 1) check_shape(function, column, other.rows, 1);
    const int64_t bytes = column.rows * other.cols * other.element_size;
    const hl_view& given = *call.views[1 + narrow];
    const hl_view wide{widened_.emplace(function, call.context, bytes).data(), column.rows,
                       other.cols, other.cols, given.dtype};
    detail::check(hl_copy(&call.context, wide, given));
    column = argument_of(function, wide, *column.names);
  }
  return lay_out_reduce(function, axis, counts_in_int, out, inputs[0], inputs[1]);
}

}  // namespace hl::api
