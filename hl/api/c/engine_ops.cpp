// The kinds of op that take no functor: transposes, products, random fills, dropout and top-k.

#include "hl/api/c/functor_kinds.h"
#include "hl/api/c/on_device.h"

namespace hl::api {
namespace {

using detail::Argument;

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
  const double each = call.arguments[0].bytes() +
                      (batch.stride_a != 0 ? call.arguments[1].bytes() : 0) +
                      (batch.stride_b != 0 ? call.arguments[2].bytes() : 0);
  call.further_bytes = each * static_cast<double>(batch.count - 1);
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

void draw(const OpCall& call, const detail::ApplyLayout& layout, hl_dtype dtype,
          detail::RandomStream stream, const detail::Distribution& chosen) {
  if (layout.empty()) return;
  stream.offset = call.scope.current_offset(stream.seed, stream.offset, layout.rows * layout.cols);
  run_on_device(call, detail::RandomFill{layout, dtype, stream, chosen});
}

void random(const OpCallOf<1>& call, detail::RandomStream stream,
            const detail::Distribution& chosen) {
  if (const auto* normal = std::get_if<distribution::normal>(&chosen)) {
    call.check_scalar("stddev", normal->stddev, normal->stddev >= 0, "0 or more");
  }
  if (const auto* coin = std::get_if<distribution::bernoulli>(&chosen)) {
    call.check_fraction("p", coin->p);
  }
  const hl_dtype dtype = call.shared_dtype(0, false);
  draw(call, lay_out_elementwise(call), dtype, stream, chosen);
}

void dropout(const OpCallOf<2>& call, detail::RandomStream stream, double p) {
  const distribution::dropout factors(call.check_fraction("p", p));
  const hl_dtype dtype = call.shared_dtype(0, false);
  call.check_views({detail::Extent::matrix, detail::Extent::matrix}, 0);
  draw(call, lay_out_elementwise(call), dtype, stream, factors);
}

void top_k(const OpCall& call, std::nullptr_t /*no scalars*/) {
  const Argument& values = call.arguments[0];
  const Argument& indices = call.arguments[1];
  const Argument& x = call.arguments[2];
  call.floating_dtype({2, 0});
  call.check_output_dtype(HL_I32, HL_I32, 1);
  for (int i = 0; i < call.count; ++i) check_matrix(call.function, call.arguments[i], true);
  check_shape(call.function, values, x.rows, values.cols);
  check_shape(call.function, indices, x.rows, values.cols);
  if (values.cols > x.cols) {
    detail::fail(call.function, detail::text("values.cols is ", values.cols,
                                             ", more than the row length of ", x.cols));
  }
  if (x.rows > INT32_MAX || x.cols > INT32_MAX) fail_side_too_long(call.function, x);
  call.check_outputs_apart();
  if (values.empty()) return;
  run_on_device(call, detail::TopK{call.function, *call.views[0], *call.views[1], *call.views[2]});
}

}  // namespace
}  // namespace hl::api

HL_ENGINE_OPS(HL_DEFINE_OP)
