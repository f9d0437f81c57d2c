// Sorts and scans along rows.

#include "hl/api/c/on_device.h"

namespace hl::api {
namespace {

// An output may be the very same matrix as the input in its position among the inputs.
template <class Run, class... Argument>
void within_rows(OpCall& call, Run run, Argument... arguments) {
  const detail::Argument& first = call.arguments[call.outputs];
  for (int i = 0; i < call.count; ++i) check_matrix(call.function, call.arguments[i], true);
  for (int i = 0; i < call.count; ++i)
    check_shape(call.function, call.arguments[i], first.rows, first.cols);
  call.check_outputs_apart([&](int output, int other) { return other == output + call.outputs; });
  run(call, arguments...);
}

void run_sort(const OpCall& call, int descending, detail::RowSort job) {
  call.check_scalar("descending", descending, descending == 0 || descending == 1, "0 or 1");
  if (job.keys.cols > INT32_MAX) fail_side_too_long(call.function, call.arguments[call.outputs]);
  job.function = call.function;
  job.descending = descending == 1;
  if (!call.arguments[0].empty()) run_on_device(call, job);
}

void sort(const OpCall& call, int descending) {
  call.shared_dtype(0, true);
  run_sort(call, descending, {{}, {}, *call.views[1], *call.views[0], {}, {}, {}});
}

void argsort(const OpCall& call, int descending) {
  call.check_output_dtype(HL_I32, HL_I32);
  run_sort(call, descending, {{}, {}, *call.views[1], {}, *call.views[0], {}, {}});
}

void sort_by_key(const OpCall& call, int descending) {
  const hl_view& keys = *call.views[2];
  const hl_view& values = *call.views[3];
  call.check_output_dtype(keys.dtype, keys.dtype, 0);
  call.check_output_dtype(values.dtype, values.dtype, 1);
  run_sort(call, descending, {{}, {}, keys, *call.views[0], {}, values, *call.views[1]});
}

void scan(const OpCall& call, detail::Scan which) {
  const hl_view& x = *call.views[1];
  call.check_dtype_or_float(x.dtype, 0);
  if (call.arguments[0].empty()) return;
  run_on_device(call, detail::RowScan{call.function, which, *call.views[0], x});
}

}  // namespace
}  // namespace hl::api

HL_ARRAY_OPS(HL_DEFINE_OP)
