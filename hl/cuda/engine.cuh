// The GPU's three engines: plan, pick the kernel, launch.
#pragma once

#include "hl/cuda/apply_kernel.cuh"
#include "hl/cuda/column_reduce_kernel.cuh"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/row_reduce_kernel.cuh"

namespace hl::gpu {

struct Engine {
  /// Kernels: aligned, when every pack of every operand is whole and aligned; else general.
  template <class Op, class... T>
  static void apply(Op& op, const detail::ApplyLayout& layout) {
    const char* function = layout.function;
    const DeviceFacts device = device_facts(function);
    Workspace space;
    for (Piece piece = next_piece(layout, {}); piece.rows > 0; piece = next_piece(layout, piece)) {
      ApplyArgs<sizeof...(T)> args;
      const ApplyPlan plan = plan_apply(layout, piece, kApplyWidth<T...>, device, args.sources);
      for (int i = 0; i < layout.count; ++i) {
        if (!layout.operands[i].guarded) continue;
        if (space.fault == nullptr) space = workspace(function);
        args.sources[i].guard = fault_code(function, layout.operands[i]);
      }
      args.shape = plan.shape;
      args.shape.fault = space.fault;
      launch(function, plan.aligned ? apply_kernel<true, Op, T...> : apply_kernel<false, Op, T...>,
             plan.grid, op, args);
    }
  }

  /// Kernels: short rows, of at most two packs; else aligned or general, as above.
  template <class R>
  static void reduce_rows(R& reduction, const detail::ReduceLayout& layout) {
    RowPlan plan = plan_row_reduce(layout, {kRowWidth<R>, sizeof(typename R::State)},
                                   device_facts(layout.function));
    auto* kernel = plan.kernel == RowKernel::aligned ? row_kernel<R, true> : row_kernel<R, false>;
    if (plan.kernel == RowKernel::short_rows) kernel = short_row_kernel<R>;
    launch_reduce(layout.function, kernel, plan, reduction);
  }

  /// Kernels: aligned or general.
  template <class R>
  static void reduce_columns(R& reduction, const detail::ReduceLayout& layout) {
    ColumnPlan plan = plan_column_reduce(layout, {kColumnWidth<R>, sizeof(typename R::State)},
                                         device_facts(layout.function));
    launch_reduce(layout.function, plan.aligned ? column_kernel<R, true> : column_kernel<R, false>,
                  plan, reduction);
  }
};

}  // namespace hl::gpu
