#pragma once

#include "hl/core/error.h"
#include "hl/core/view.h"

namespace hl {

/// A matrix's shape apart from its pointer, as hand-written kernels take it.
struct MatrixDim {
  int rows;
  int cols;
  int stride;
};

/// Throws hl::Error if a size does not fit an int.
template <class T>
MatrixDim dim_of(const View<T>& view) {
  const auto narrow = [](const char* name, int64_t size) {
    if (size != static_cast<int>(size)) {
      detail::fail("hl::dim_of", detail::text(name, " is ", size, ", which does not fit an int"));
    }
    return static_cast<int>(size);
  };
  return {narrow("rows", view.rows), narrow("cols", view.cols), narrow("ld", view.ld)};
}

template <class T>
View<T> cpu_view(T* data, MatrixDim dim) {
  return cpu_view(data, dim.rows, dim.cols, dim.stride);
}

template <class T>
View<T> gpu_view(T* data, MatrixDim dim) {
  return gpu_view(data, dim.rows, dim.cols, dim.stride);
}

}  // namespace hl
