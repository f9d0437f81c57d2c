#include "hl/core/bias_layout.h"

namespace hl::detail {

BiasLayout lay_out_bias_backward(const char* function, const Argument* arguments) {
  const Argument& dx = arguments[0];
  const Argument& dbias = arguments[1];
  const Argument mapped[] = {dx, arguments[2], arguments[3], arguments[4]};
  for (int i = 0; i < 5; ++i) check_matrix(function, arguments[i], true);
  for (const int i : {BiasLayout::kDy, BiasLayout::kX, BiasLayout::kBias}) {
    check_shape(function, mapped[i], i == BiasLayout::kBias ? 1 : dx.rows, dx.cols);
    check_apart(function, dbias, mapped[i]);
  }
  return {lay_out_apply<OutputsFirst<1>>(function, mapped, std::make_integer_sequence<int, 4>{}),
          lay_out_reduce(function, Axis::column, false, dbias, dx)};
}

}  // namespace hl::detail
