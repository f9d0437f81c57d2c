// Gathers and splices.

#include "hl/api/c/index_call.h"
#include "hl/ops/span_job.h"

namespace hl::api {
namespace {

enum { kOut, kX, kList };

constexpr const char* kBadRow = "indices holds a value that is neither a row of x nor -1";

void gather(OpCall& call, detail::Axis of, const char* problem) {
  const hl_view& out = *call.views[kOut];
  const hl_view& x = *call.views[kX];
  const bool of_rows = of == detail::Axis::row;
  call.check_output_dtype(x.dtype, x.dtype);
  check_shape(call.function, call.arguments[kX], of_rows ? x.rows : out.rows,
              of_rows ? out.cols : x.cols);
  const detail::IntList list = list_at(call, kList, of_rows ? out.rows : out.cols);
  call.further_bytes = call.arguments[kOut].bytes() - call.arguments[kX].bytes();
  if (call.arguments[kOut].empty()) return;
  const BadValues bad(call, problem);
  run_on_device(call, detail::Gather{call.function, of, out, x,
                                     bad.indices(list, -1, of_rows ? x.rows : x.cols)});
  bad.finish();
}

void gather_rows(OpCall& call) { gather(call, detail::Axis::row, kBadRow); }

void gather_cols(OpCall& call) {
  gather(call, detail::Axis::column, "indices holds a value that is neither a column of x nor -1");
}

void gather_add_rows(OpCall& call, double alpha) {
  const hl_view& out = *call.views[kOut];
  const hl_view& x = *call.views[kX];
  check_sum_types(call, kX);
  check_shape(call.function, call.arguments[kX], x.rows, out.cols);
  const detail::IntList list = list_at(call, kList, out.rows);
  call.further_bytes = 2 * call.arguments[kOut].bytes() - call.arguments[kX].bytes();
  if (call.arguments[kOut].empty()) return;
  const BadValues bad(call, kBadRow);
  run_on_device(call,
                detail::SpanJob{call.function,
                                out.rows,
                                out.cols,
                                {out, x},
                                detail::GatherAdd{out, x, bad.indices(list, -1, x.rows), alpha}});
  bad.finish();
}

detail::Spliced check_splice(const OpCall& call, int wide, int narrow) {
  const hl_view& part = *call.views[narrow];
  const hl_view& offsets = *call.views[kList];
  const detail::IntList list = list_at(call, kList, offsets.rows * offsets.cols);
  int64_t cols = 0;
  if (__builtin_mul_overflow(part.cols, list.size, &cols))
    fail_side_too_long(call.function, call.arguments[narrow]);
  check_shape(call.function, call.arguments[wide], part.rows, cols);
  return {*call.views[wide],
          call.arguments[wide].empty() ? 0 : part.cols * call.arguments[wide].element_size, list};
}

void splice(const OpCall& call) {
  call.floating_dtype({kX, kOut});
  const hl_view& x = *call.views[kX];
  const detail::Spliced y = check_splice(call, kOut, kX);
  if (call.arguments[kOut].empty()) return;
  run_on_device(
      call, detail::SpanJob{
                call.function, x.rows * y.offsets.size, x.cols, {y.wide, x}, detail::Splice{y, x}});
}

void splice_backward(const OpCall& call) {
  check_sum_types(call, kX);
  const hl_view& dx = *call.views[kOut];
  const detail::Spliced dy = check_splice(call, kX, kOut);
  if (call.arguments[kOut].empty()) return;
  run_on_device(
      call, detail::SpanJob{
                call.function, dx.rows, dx.cols, {dx, dy.wide}, detail::SpliceBackward{dx, dy}});
}

}  // namespace
}  // namespace hl::api

HL_GATHER_OPS(HL_DEFINE_OP)
