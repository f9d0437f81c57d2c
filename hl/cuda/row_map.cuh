// The GPU's engine that reduces each row and then maps it: plan, launch, add up the column sums.
#pragma once

#include "hl/cuda/engine.cuh"
#include "hl/cuda/row_map_pack_kernel.cuh"
#include "hl/cuda/row_map_plan.h"
#include "hl/cuda/row_map_span_kernel.cuh"

namespace hl::gpu {

/// Points the plan and the operands at the scratch memory that they need, if any.
HL_API Workspace lend_workspace(const detail::RowMapLayout& layout, RowMapPlan& plan,
                                RowMapOperand* operands);

/// Queues the kernel that turns partial column sums into the outputs, if there are any.
HL_API void add_partial_sums(const detail::RowMapLayout& layout, const RowMapPlan& plan,
                             const RowMapOperand* operands);

/// For an empty matrix.
HL_API void zero_outputs(Engine engine, const detail::RowMapLayout& layout);

template <class Program>
RowMapTraits traits_of(const char* function, const Program& /*program*/) {
  // Clusters came with the same generation of code as that waiting.
  const auto* kernel = reinterpret_cast<const void*>(span_kernel<Program>);
  return {sizeof(typename Program::Steps::State), waits_for_previous_kernel(function, kernel)};
}

template <class Program>
void launch_row_map(Program& program, const detail::RowMapLayout& layout, const RowSplit& split,
                    const RowMapTraits& traits, const DeviceFacts& device) {
  RowMapArgs<Program::kCount> args;
  RowMapPlan plan = plan_row_map(layout, split, traits, device, args.operands);
  const Workspace space = lend_workspace(layout, plan, args.operands);
  args.shape = plan.shape;
  auto* kernel = span_kernel<Program>;
  if (split.kernel == RowMapKernel::packs) kernel = pack_kernel<Program, false>;
  if (split.kernel == RowMapKernel::aligned_packs) kernel = pack_kernel<Program, true>;
  launch(layout.function, kernel, plan.grid, program, args);
  add_partial_sums(layout, plan, args.operands);
}

template <class... Operand, class Load, class Chain, class Store>
void reduce_and_map(Engine /*device*/, detail::RowOperands<Operand...> /*operands*/,
                    const Load& load, const Chain& chain, const Store& store,
                    const detail::RowMapLayout& layout) {
  auto program =
      detail::row_program<detail::RowOperands<Operand...>>(load, chain.first, chain.second, store);
  const DeviceFacts device = device_facts(layout.function);
  const RowMapTraits traits = traits_of(layout.function, program);
  launch_row_map(program, layout, split_rows(layout, traits, device), traits, device);
}

}  // namespace hl::gpu
