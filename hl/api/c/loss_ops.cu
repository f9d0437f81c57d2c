#include "hl/api/c/functor_kinds.h"
#include "hl/ops/loss.h"

namespace hl::api {
namespace {

// The views are dx, dloss and the loss's two inputs.
template <class Op>
void mean_backward(const OpCallOf<4>& call, Op op) {
  const hl_dtype dtype = call.floating_dtype({0, 2, 3});
  call.check_dtype_or_float(dtype, 1);
  const detail::ApplyLayout layout = lay_out_elementwise(call);
  check_shape(call.function, call.arguments[1], 1, 1);
  if (layout.empty()) return;
  op.share = 1 / static_cast<double>(layout.rows * layout.cols);
  detail::with_floating_type(dtype, [&](auto element) {
    using T = decltype(element);
    call.views[1]->dtype == dtype ? run_map<1, T, T, T, T>(call, op, layout)
                                  : run_map<1, T, compute_t<T>, T, T>(call, op, layout);
  });
}

}  // namespace
}  // namespace hl::api

HL_LOSS_OPS(HL_DEFINE_OP)
