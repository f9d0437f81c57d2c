// The marks that tell hl::map_rows what an operand is. Each takes a view or one of the classes.
#pragma once

#include "hl/core/row_use.h"

namespace hl {
namespace detail {

/// M is a reference if the matrix outlives the call.
template <RowUse Use, class M>
struct Marked {
  static constexpr RowUse kUse = Use;
  M matrix;
  int ignored_label;
};

template <class>
inline constexpr bool kIsMarked = false;
template <RowUse Use, class M>
inline constexpr bool kIsMarked<Marked<Use, M>> = true;

/// An operand without a mark is an input, unless it comes first.
template <class M>
decltype(auto) marked(M& operand) {
  if constexpr (kIsMarked<std::remove_const_t<M>>) {
    return operand;
  } else {
    return Marked<RowUse::input, M&>{operand, 0};
  }
}

template <class Operand>
using marked_t = std::decay_t<decltype(marked(std::declval<Operand&>()).matrix)>;

constexpr RowUse as_output(RowUse use) {
  if (use == RowUse::input) return RowUse::output;
  return use == RowUse::row_input ? RowUse::row_output : use;
}

}  // namespace detail

/// One value for each row, or one for all. It may be int. As an output, it keeps what the store
/// functor gives it in column 0.
template <class M>
detail::Marked<detail::RowUse::row_input, M> per_row(M&& column) {
  return {std::forward<M>(column), 0};
}

/// A per_row() input of ints, each of which must be a column's number or `ignored`.
template <class M>
detail::Marked<detail::RowUse::labels, M> labels(M&& column, int ignored = -100) {
  return {std::forward<M>(column), ignored};
}

/// An output of one row: the sum, over the rows, of what the store functor gives it.
template <class M>
detail::Marked<detail::RowUse::column_sums, M> column_sums(M&& row) {
  return {std::forward<M>(row), 0};
}

/// A further output. column_sums() needs no such mark.
template <class M>
detail::Marked<detail::RowUse::output, M> also(M&& matrix) {
  return {std::forward<M>(matrix), 0};
}

template <class M>
detail::Marked<detail::RowUse::row_output, M> also(
    detail::Marked<detail::RowUse::row_input, M> column) {
  return {std::forward<M>(column.matrix), 0};
}

}  // namespace hl
