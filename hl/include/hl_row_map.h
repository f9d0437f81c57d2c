// Reduces each row of a matrix and then maps it, with one read of the row: softmax, the norms, and
// row ops of your own. Any C++17 compiler accepts this file.
#pragma once

#include "hl/api/row_map_call.h"
#include "hl/ops/norm.h"
#include "hl/ops/softmax.h"

namespace hl {
inline namespace HL_COMPILER_NAMESPACE {

/// For each element, value = load(inputs...); `op` then reduces the row's values and maps each to a
/// result; then store(outputs..., result, other inputs...). `load` takes as many of the inputs as
/// it can, and `store` the rest.
///
/// The first operand is an output, and so are those marked also() or column_sums(), which come
/// next. An input with one row or one column is broadcast.
template <class Load, class Op, class Store, class... Operand,
          class = std::enable_if_t<(detail::kIsView<detail::marked_t<Operand>> && ...)>>
void map_rows(Load load, Op op, Store store, const Operand&... operands) {
  const auto run = [&](auto engine) {
    detail::map_marked_rows(engine, load, op, store, std::index_sequence_for<Operand...>{},
                            detail::marked(operands)...);
  };
  detail::on_device_of("hl::map_rows", run, detail::marked(operands).matrix...);
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl
