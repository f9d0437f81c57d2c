// hl::map_rows on the classes: the call on views, in the first operand's context.
#pragma once

#include "hl/api/classes/apply.h"
#include "hl_row_map.h"

namespace hl {
namespace detail {

/// The same mark on the matrix's view. A vector with a value for each row is a column.
template <RowUse Use, class M, class T>
Marked<Use, View<T>> on_view(const Marked<Use, M>& mark, View<T> view) {
  if ((is_row_input(Use) || Use == RowUse::row_output) && Operand(mark.matrix).is_vector) {
    view = {view.data, view.cols, 1, 1, view.place};
  }
  return {view, mark.ignored_label};
}

}  // namespace detail

inline namespace HL_COMPILER_NAMESPACE {

template <class Load, class Op, class Store, class... M,
          detail::if_matrices_t<detail::marked_t<M>...>* = nullptr>
void map_rows(Load load, Op op, Store store, M&&... operands) {
  detail::in_context_of(
      "hl::map_rows", detail::OpKind::row_map,
      [&](auto... views) {
        hl::map_rows(load, op, store, detail::on_view(detail::marked(operands), views)...);
      },
      std::index_sequence_for<M...>{}, detail::marked(operands).matrix...);
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl
