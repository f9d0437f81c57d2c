#include "hl/core/reduce_layout.h"

#include <climits>

namespace hl::detail {
namespace {

void require_shape(const char* function, const Argument& matrix, int64_t rows, int64_t cols) {
  if (matrix.rows != rows || matrix.cols != cols) fail_shape(function, matrix, rows, cols);
}

}  // namespace

ReduceLayout lay_out_reduce(const char* function, Axis axis, const Argument& dst,
                            const Argument* inputs, int count) {
  ReduceLayout layout{function,
                      inputs[0].rows,
                      inputs[0].cols,
                      count,
                      inputs[0].element_size,
                      {},
                      static_cast<char*>(const_cast<void*>(dst.data)),
                      axis == Axis::row ? dst.ld : 1};
  for (int i = 0; i < count; ++i) check_matrix(function, inputs[i], true);
  check_matrix(function, dst, true);
  if (layout.rows > INT_MAX || layout.cols > INT_MAX) {
    fail(function, std::string(inputs[0].names->data) + " is " +
                       shape_text(layout.rows, layout.cols) + ", past the limit of 2^31 - 1 a side");
  }
  require_shape(function, dst, axis == Axis::row ? layout.rows : 1,
                axis == Axis::row ? 1 : layout.cols);
  for (int i = 0; i < count; ++i) {
    require_shape(function, inputs[i], layout.rows, layout.cols);
    if (overlap(dst, inputs[i])) fail_overlap(function, dst, inputs[i]);
    const bool strided = layout.rows > 1 && layout.cols > 0;
    layout.inputs[i] = {static_cast<const char*>(inputs[i].data),
                        strided ? inputs[i].ld : layout.cols};
  }
  return layout;
}

}  // namespace hl::detail
