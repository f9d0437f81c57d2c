// Runs functors from text: the templates' plans and launches, on kernels from NVRTC.

#include "hl/cuda/launch.cuh"
#include "hl/cuda/text_program.h"
#include "hl/ops/text_kernels.h"
#include "hl/runtime/context.h"
#include "hl/runtime/gpu_driver.h"

namespace hl::gpu {
namespace {

using detail::TextCall;

int capability_of(const char* function, int device) {
  int major = 0;
  int minor = 0;
  check(function, cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  check(function, cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
  return 10 * major + minor;
}

// Kernels stay loaded, as a graph that the caller captured may launch one at any time.
const void* entry_of(const hl_context& context, const TextCall& call, TextKernel kernel) {
  static auto* const kernels = new detail::TextKernels<CUkernel>;
  const uint64_t variant = static_cast<uint64_t>(context.gpu) << 8 | static_cast<uint64_t>(kernel);
  return kernels->get(call, variant, [&] {
    const TextModule module = compile_text(call, kernel, capability_of(call.function, context.gpu));
    return std::make_unique<CUkernel>(load_kernel(call.function, module.code, module.symbol));
  });
}

// CUDA copies as many bytes of each argument as the kernel takes.
template <class Args>
void launch_text(const hl_context& context, const TextCall& call, TextKernel kernel,
                 const Grid& grid, Args& args) {
  void* parameters[] = {const_cast<char*>(call.scalars), &args};
  launch_entry(call.function, entry_of(context, call, kernel), grid, parameters);
}

template <class Plan>
void launch_text_reduce(const hl_context& context, const TextCall& call, TextKernel kernel,
                        Plan& plan) {
  const Workspace space = attach_workspace(call.function, plan);
  launch_text(context, call, kernel, plan.grid, plan.args);
}

}  // namespace

void run(hl_context& context, const TextCall& call, const detail::ApplyLayout& layout) {
  using Args = ApplyArgs<detail::kMaxOperands>;
  for_each_apply_launch<Args>(layout, pack_width(call), [&](const ApplyPlan& plan, Args& args) {
    TextKernel kernel = TextKernel::apply_aligned;
    if (plan.tiling == Tiling::flat) kernel = TextKernel::apply_flat;
    if (plan.tiling == Tiling::by_row) kernel = TextKernel::apply_by_row;
    launch_text(context, call, kernel, plan.grid, args);
  });
}

void run(hl_context& context, const TextCall& call, detail::Axis axis,
         const detail::ReduceLayout& layout) {
  const DeviceFacts device = device_facts(call.function);
  const int state_bytes = call.state_bytes();
  if (axis == detail::Axis::column) {
    ColumnPlan plan = plan_column_reduce(
        layout, {column_width(pack_width(call), state_bytes), state_bytes}, device);
    return launch_text_reduce(
        context, call, plan.aligned ? TextKernel::columns_aligned : TextKernel::columns_general,
        plan);
  }
  RowPlan plan = plan_row_reduce(layout, {pack_width(call), state_bytes}, device);
  TextKernel kernel = TextKernel::rows_general;
  if (plan.kernel == RowKernel::tiny_rows) kernel = TextKernel::tiny_rows;
  if (plan.kernel == RowKernel::short_rows) kernel = TextKernel::short_rows;
  if (plan.kernel == RowKernel::aligned) kernel = TextKernel::rows_aligned;
  launch_text_reduce(context, call, kernel, plan);
}

}  // namespace hl::gpu
