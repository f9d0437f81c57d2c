// The kinds of op that take no functor: transposes, products and random fills.

#include "hl/api/c/functor_kinds.h"
#include "hl/api/check.h"
#include "hl/ops/device_ops.h"

namespace hl::api {
namespace {

using detail::Argument;

template <class Job>
void run_on_device(const OpCall& call, const Job& job) {
#ifdef HL_WITH_CUDA
  if (call.place == Place::gpu) return gpu::run(call.context, job);
#endif
  cpu::run(call.context, job);
}

void transpose(const OpCall& call, std::nullptr_t /*no scalars*/) {
  const Argument& out = call.arguments[0];
  const Argument& x = call.arguments[1];
  call.shared_dtype(0, true);
  check_matrix(call.function, out, true);
  check_matrix(call.function, x, true);
  check_shape(call.function, out, x.cols, x.rows);
  check_apart(call.function, out, x);
  if (out.empty()) return;
  run_on_device(call, detail::Transposition{call.function, *call.views[0], *call.views[1]});
}

void run_product(const OpCall& call, const detail::ProductLayout& layout) {
  const hl_dtype dtype = call.shared_dtype(1, false);
  call.check_output_dtype(dtype, detail::compute_dtype(dtype));
  if (layout.count == 0 || layout.m() == 0 || layout.n() == 0) return;
  if (layout.k() > 0) return run_on_device(call, layout);
  // Libraries differ on whether an empty sum scales the output.
  for (int64_t i = 0; i < layout.count; ++i) {
    const hl_view c = layout.one(i).c;
    detail::check(layout.beta == 0 ? hl_fill(&call.context, c, 0)
                                   : hl_multiply_scalar(&call.context, c, c, layout.beta));
  }
}

void product(OpCall& call, const detail::ProductForm& form, const detail::Batch& batch) {
  run_product(call, lay_out_product(call.function, call.views, call.arguments, form, batch));
  call.repeats[0] = batch.count;
  if (batch.stride_a != 0) call.repeats[1] = batch.count;
  if (batch.stride_b != 0) call.repeats[2] = batch.count;
}

// A product whose c and b are columns.
void vector_product(const OpCall& call, const detail::ProductForm& form) {
  hl_view columns[] = {*call.views[0], *call.views[1], *call.views[2]};
  Argument arguments[] = {call.arguments[0], call.arguments[1], call.arguments[2]};
  const hl_view& a = columns[1];
  check_matrix(call.function, arguments[1], true);
  for (const int i : {0, 2}) {
    hl_view& vector = columns[i];
    const int64_t length = (i == 0) == (form.trans_a == 0) ? a.rows : a.cols;
    check_matrix(call.function, arguments[i], true);
    if (vector.rows == 1) {
      check_shape(call.function, arguments[i], 1, length);
      vector = {vector.data, length, 1, 1, vector.dtype};
      arguments[i] = argument_of(call.function, vector, *arguments[i].names);
    }
    check_shape(call.function, arguments[i], length, 1);
  }
  const hl_view* const views[] = {columns, columns + 1, columns + 2};
  run_product(call, lay_out_product(call.function, views, arguments, form, {1, 0, 0, 0}));
}

void random(const OpCall& call, detail::RandomStream stream, const detail::Distribution& chosen) {
  if (const auto* normal = std::get_if<distribution::normal>(&chosen);
      normal != nullptr && !(normal->stddev >= 0)) {
    detail::fail(call.function,
                 detail::text("stddev is ", normal->stddev, "; it must be 0 or more"));
  }
  if (const auto* coin = std::get_if<distribution::bernoulli>(&chosen);
      coin != nullptr && !(coin->p >= 0 && coin->p <= 1)) {
    detail::fail(call.function, detail::text("p is ", coin->p, ", outside 0 to 1"));
  }
  const hl_dtype dtype = call.shared_dtype(0, false);
  const detail::ApplyLayout out = lay_out_elementwise(call);
  if (!out.empty()) run_on_device(call, detail::RandomFill{out, dtype, stream, chosen});
}

}  // namespace
}  // namespace hl::api

HL_ENGINE_OPS(HL_DEFINE_OP)
