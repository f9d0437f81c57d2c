// hl::map_rows on the classes: the call on views, in the first operand's context.
#pragma once

#include "hl/api/classes/apply.h"
#include "hl_row_map.h"

namespace hl {
namespace detail {

/// A mark without its matrix, which a recording may outlive.
template <RowUse Use>
struct BareMark {
  /// A vector with a value for each row is a column.
  template <class T>
  Marked<Use, View<T>> on(View<T> view) const {
    if ((is_row_input(Use) || Use == RowUse::row_output) && is_vector) {
      view = {view.data, view.cols, 1, 1, view.place};
    }
    return {view, ignored_label};
  }

  bool is_vector;
  int ignored_label;
};

template <RowUse Use, class M>
BareMark<Use> bare(const Marked<Use, M>& mark) {
  return {Operand(mark.matrix).is_vector, mark.ignored_label};
}

}  // namespace detail

inline namespace HL_COMPILER_NAMESPACE {

template <class Load, class Op, class Store, class... M,
          detail::if_matrices_t<detail::marked_t<M>...>* = nullptr>
void map_rows(Load load, Op op, Store store, M&&... operands) {
  const auto with_marks = [&](auto... marks) {
    return [load, op, store, marks...](auto... views) {
      hl::map_rows(load, op, store, marks.on(views)...);
    };
  };
  detail::in_context_of("hl::map_rows", detail::OpKind::row_map,
                        with_marks(detail::bare(detail::marked(operands))...),
                        std::index_sequence_for<M...>{}, detail::marked(operands).matrix...);
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl
