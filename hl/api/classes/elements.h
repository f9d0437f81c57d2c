// The indexed ops on arrays of structs.
#pragma once

#include "hl/api/classes/ops.h"

namespace hl {

template <class T>
struct MatrixElement {
  int32_t row;
  int32_t column;
  T weight;
};

/// A row and a column, or a half-open range.
struct Int32Pair {
  int32_t first;
  int32_t second;
};

namespace detail {

/// `count` fields of each struct, from the one `offset` bytes in, as a matrix.
template <class Field, class Struct>
MatrixView<const Field> fields_of(const Array<Struct>& array, size_t offset, int count) {
  const char* first =
      array.empty() ? nullptr : reinterpret_cast<const char*>(array.data()) + offset;
  return {reinterpret_cast<const Field*>(first), array.size(), count,
          sizeof(Struct) / sizeof(Field), array.device()};
}

template <class Struct>
MatrixView<const int> pairs_of(const Array<Struct>& array) {
  return fields_of<int>(array, 0, 2);
}

template <class T>
MatrixView<const T> weights_of(const Array<MatrixElement<T>>& elements) {
  return fields_of<T>(elements, offsetof(MatrixElement<T>, weight), 1);
}

}  // namespace detail

inline void lookup(Out out, In x, const Array<Int32Pair>& positions) {
  lookup(out, x, detail::pairs_of(positions));
}

inline void sum_row_ranges(Out out, In x, const Array<Int32Pair>& ranges) {
  sum_row_ranges(out, x, detail::pairs_of(ranges));
}

inline void sum_col_ranges(Out out, In x, const Array<Int32Pair>& ranges) {
  sum_col_ranges(out, x, detail::pairs_of(ranges));
}

template <class T>
void add_elements(Out out, const Array<MatrixElement<T>>& elements, double alpha = 1) {
  add_elements(out, detail::pairs_of(elements), detail::weights_of(elements), alpha);
}

template <class T>
void log_likelihood(Out out, In p, const Array<MatrixElement<T>>& elements) {
  log_likelihood(out, p, detail::pairs_of(elements), detail::weights_of(elements));
}

template <class T>
void log_likelihood_backward(Out dp, In dout, In p, const Array<MatrixElement<T>>& elements) {
  log_likelihood_backward(dp, dout, p, detail::pairs_of(elements), detail::weights_of(elements));
}

}  // namespace hl
