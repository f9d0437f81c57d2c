// Queues a kernel on the current stream. This runs in the caller's file, whose copy of the CUDA
// runtime is the one that knows the kernel.
#pragma once

#include <cuda_runtime.h>

#include "hl/cuda/plan.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {

/// A kernel must ask before it may have more.
inline constexpr uint32_t kPlainSharedBytes = 48 << 10;

/// Whether the code that the current device runs for `kernel` was compiled for sm_90 or later, and
/// so waits for the kernel before it. Older code, compiled on loading, may run on a new device.
inline bool waits_for_previous_kernel(const char* function, const void* kernel) {
  struct Answer {
    const void* kernel;
    int device;
    bool waits;
  };
  constexpr uint64_t kRemembered = 256;
  thread_local Answer answers[kRemembered] = {};
  Answer& answer = answers[(reinterpret_cast<uintptr_t>(kernel) * 0x9e3779b97f4a7c15U) >> 56];
  const int device = current_device(function);
  if (answer.kernel != kernel || answer.device != device) {
    cudaFuncAttributes attributes{};
    check(function, cudaFuncGetAttributes(&attributes, kernel));
    answer = {kernel, device, attributes.ptxVersion >= 90};
  }
  return answer.waits;
}

/// `entry` is a kernel's address, or a cudaKernel_t.
inline void launch_entry(const char* function, const void* entry, const Grid& grid,
                         void** parameters) {
  cudaLaunchAttribute attributes[2];
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(grid.blocks, grid.parts);
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = explicit_stream();
  config.attrs = attributes;
  const auto add = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue& {
    attributes[config.numAttrs].id = id;
    return attributes[config.numAttrs++].val;
  };
  if (waits_for_previous_kernel(function, entry)) {
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed =
        1;
  }
  if (grid.together == Together::cluster) {
    add(cudaLaunchAttributeClusterDimension).clusterDim = {grid.blocks, 1, 1};
  } else if (grid.together == Together::grid) {
    add(cudaLaunchAttributeCooperative).cooperative = 1;
  }
  if (grid.shared_bytes > kPlainSharedBytes) {
    check(function, cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         device_facts(function).shared_bytes_per_block));
  }
  check(function, cudaLaunchKernelExC(&config, entry, parameters));
}

template <class... Parameter>
void launch(const char* function, void (*kernel)(Parameter...), const Grid& grid,
            Parameter&... arguments) {
  static_assert((std::is_class_v<Parameter> && ...),
                "hl: a functor for the GPU must be a struct or a lambda");
  void* parameters[] = {&arguments...};
  launch_entry(function, reinterpret_cast<const void*>(kernel), grid, parameters);
}

/// Calls queue(plan, args) for each launch that the layout takes. Args is an ApplyArgs.
template <class Args, class Queue>
void for_each_apply_launch(const detail::ApplyLayout& layout, int width, Queue queue) {
  const char* function = layout.function;
  const DeviceFacts device = device_facts(function);
  Workspace space;
  for (Piece piece = next_piece(layout, {}); piece.rows > 0; piece = next_piece(layout, piece)) {
    Args args;
    const ApplyPlan plan = plan_apply(layout, piece, width, device, args.sources);
    for (int i = 0; i < layout.count; ++i) {
      if (!layout.operands[i].guarded) continue;
      if (space.fault == nullptr) space = workspace(function);
      args.sources[i].guard = fault_code(function, layout.operands[i]);
    }
    args.shape = plan.shape;
    args.shape.fault = space.fault;
    queue(plan, args);
  }
}

/// Gives a plan that splits the reduced axis a workspace. Keep the result until it is launched.
template <class Plan>
[[nodiscard]] Workspace attach_workspace(const char* function, Plan& plan) {
  Workspace space = plan.grid.parts > 1 ? workspace(function) : Workspace{};
  plan.args.partials = space.partials;
  plan.args.tickets = space.tickets;
  return space;
}

template <class R, class Plan, class Args>
void launch_reduce(const char* function, void (*kernel)(R, Args), Plan& plan, R& reduction) {
  const Workspace space = attach_workspace(function, plan);
  launch(function, kernel, plan.grid, reduction, plan.args);
}

}  // namespace hl::gpu
