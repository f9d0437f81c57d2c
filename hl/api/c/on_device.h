#pragma once

#include "hl/api/c/op_call.h"
#include "hl/ops/device_ops.h"

namespace hl::api {

/// For a job of device_ops.h.
template <class Job>
void run_on_device(const OpCall& call, const Job& job) {
#ifdef HL_WITH_CUDA
  if (call.place == Place::gpu) return gpu::run(call.context, job);
#endif
  cpu::run(call.context, job);
}

/// The kinds whose rows in the table name a function.
template <class Run, class... Argument>
void own_shapes(OpCall& call, Run run, Argument... arguments) {
  for (int i = 0; i < call.count; ++i) check_matrix(call.function, call.arguments[i], true);
  call.check_outputs_apart();
  run(call, arguments...);
}

template <class... Argument>
void along_rows(OpCall& call, Argument... arguments) {
  own_shapes(call, arguments...);
}

}  // namespace hl::api
