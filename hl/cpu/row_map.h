// The CPU's engine that reduces each row and then maps it.
#pragma once

#include "hl/cpu/engine.h"

HL_BEGIN_KERNELS
#include "hl/cpu/row_map_kernel.h"
HL_END_KERNELS

namespace hl::cpu {

/// For an empty matrix.
HL_API void zero_outputs(Engine engine, const detail::RowMapLayout& layout);

/// The driver widens 16-bit operands, so they share float's kernels.
template <class... Operand, class Load, class Chain, class Store>
void reduce_and_map(Engine /*device*/, detail::RowOperands<Operand...> /*operands*/,
                    const Load& load, const Chain& chain, const Store& store,
                    const detail::RowMapLayout& layout) {
  using Operands = detail::RowOperands<
      detail::RowOperand<Operand::kUse, compute_t<typename Operand::Stored>>...>;
  auto program = detail::row_program<Operands>(load, chain.first, chain.second, store);
  using Kernel = RowMapKernel<decltype(program)>;
  drive_row_map(layout, {&program, sizeof(typename Kernel::Summary), Kernel::kHeldBytes,
                         kernel_for<Kernel, RowMapTile>(isa()), Kernel::merge});
}

}  // namespace hl::cpu
