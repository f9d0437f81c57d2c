// The linear layer: products, and one pass for the bias and the activation. On a GPU, a small
// layer's forward pass is one kernel.

#include "hl/api/c/op_call.h"
#include "hl/api/check.h"
#include "hl/cuda/small_product.h"

namespace hl::api {
namespace {

using detail::Argument;
using detail::check;

// Both passes' views end with x, weights and bias. Checks those three, and gives their type.
template <int Count, int Outputs>
hl_dtype check_inputs(const OpCallOf<Count, Outputs>& call, const hl_activation& f) {
  call.check_activation(f);
  const hl_dtype dtype = call.floating_dtype({Count - 3, Count - 2, Count - 1});
  for (int i = 0; i < Count; ++i) check_for_blas(call.function, call.arguments[i]);
  const Argument& x = call.arguments[Count - 3];
  const Argument& weights = call.arguments[Count - 2];
  check_shape(call.function, weights, weights.rows, x.cols);
  check_shape(call.function, call.arguments[Count - 1], 1, weights.rows);
  return dtype;
}

void check_view(const OpCall& call, int position, int64_t rows, int64_t cols, hl_dtype dtype,
                bool may_be_float = false) {
  call.check_output_dtype(dtype, may_be_float ? detail::compute_dtype(dtype) : dtype, position);
  check_shape(call.function, call.arguments[position], rows, cols);
}

// c = a * b, for the views at these positions. Returns whether `then` has been done too.
bool multiply(const OpCall& call, int c, int a, int b, int trans_a, int trans_b,
              [[maybe_unused]] const gpu::Activated* then = nullptr) {
  const hl_view* const views[] = {call.views[c], call.views[a], call.views[b]};
#ifdef HL_WITH_CUDA
  if (call.place == Place::gpu) {
    const Argument arguments[] = {call.arguments[c], call.arguments[a], call.arguments[b]};
    const detail::ProductLayout product =
        lay_out_product(call.function, views, arguments, {trans_a, trans_b, 1, 0}, {1, 0, 0, 0});
    if (gpu::run_if_small(product, then)) return true;
  }
#endif
  check(hl_gemm(&call.context, *views[0], *views[1], *views[2], trans_a, trans_b, 1, 0));
  return false;
}

void layer(const OpCallOf<5, 2>& call, const hl_activation& f) {
  enum { kY, kSaved, kX, kWeights, kBias };
  const auto view = [&](int position) { return *call.views[position]; };
  const hl_dtype dtype = check_inputs(call, f);
  for (const int i : {kY, kSaved}) check_view(call, i, view(kX).rows, view(kWeights).rows, dtype);
  call.check_outputs_apart([](int /*output*/, int other) { return other == kSaved; });

  const gpu::Activated activated{view(kY), view(kBias), f};
  if (multiply(call, kSaved, kX, kWeights, 0, 1, &activated)) return;
  check(hl_bias_activate(&call.context, view(kY), view(kSaved), view(kBias), f));
}

void layer(const OpCallOf<8, 4>& call, const hl_activation& f) {
  enum { kDx, kDweights, kDbias, kSaved, kDy, kX, kWeights, kBias };
  const auto view = [&](int position) { return *call.views[position]; };
  const hl_dtype dtype = check_inputs(call, f);
  const int64_t rows = view(kX).rows;
  const int64_t inputs = view(kX).cols;
  const int64_t outputs = view(kWeights).rows;
  const bool wants_dx = view(kDx).rows != 0 || view(kDx).cols != 0;
  if (wants_dx) check_view(call, kDx, rows, inputs, dtype);
  check_view(call, kDweights, outputs, inputs, dtype, true);
  check_view(call, kDbias, 1, outputs, dtype, true);
  for (const int i : {kSaved, kDy}) check_view(call, i, rows, outputs, dtype);
  call.check_outputs_apart([](int output, int other) { return output == kDx && other == kX; });

  check(hl_bias_activate_backward(&call.context, view(kSaved), view(kDbias), view(kDy),
                                  view(kSaved), view(kBias), f));
  multiply(call, kDweights, kSaved, kX, 1, 0);
  if (wants_dx) multiply(call, kDx, kSaved, kWeights, 0, 0);
}

}  // namespace
}  // namespace hl::api

HL_LAYER_OPS(HL_DEFINE_OP)
