// The GPU's engines: plan, pick the kernel, launch.
#pragma once

#include "hl/cuda/apply_kernel.cuh"
#include "hl/cuda/bias_backward_kernel.cuh"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/row_reduce_kernel.cuh"
#include "hl/cuda/whole_reduce_kernel.cuh"

namespace hl::gpu {

struct Engine {
  static constexpr Place kPlace = Place::gpu;

  /// Kernels: aligned, if the operands allow; by_row, for a padded output; else flat.
  template <class Op, class... T>
  static void apply(Op& op, const detail::ApplyLayout& layout) {
    using Args = ApplyArgs<sizeof...(T)>;
    for_each_apply_launch<Args>(layout, kApplyWidth<T...>, [&](const ApplyPlan& plan, Args& args) {
      auto* kernel = apply_kernel<Tiling::aligned, Op, T...>;
      if (plan.tiling == Tiling::flat) kernel = apply_kernel<Tiling::flat, Op, T...>;
      if (plan.tiling == Tiling::by_row) kernel = apply_kernel<Tiling::by_row, Op, T...>;
      launch(layout.function, kernel, plan.grid, op, args);
    });
  }

  /// Kernels: tiny rows, up to half a pack; short rows, up to two; else aligned, if every row
  /// starts so, or general.
  template <class R>
  static void reduce_rows(R& reduction, const detail::ReduceLayout& layout) {
    RowPlan plan = plan_row_reduce(layout, {kPackWidth<R>, sizeof(typename R::State)},
                                   device_facts(layout.function));
    auto* kernel = plan.kernel == RowKernel::aligned ? row_kernel<R, true> : row_kernel<R, false>;
    if (plan.kernel == RowKernel::tiny_rows) kernel = tiny_row_kernel<R>;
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

  template <class R>
  static void reduce_whole(R& reduction, const detail::ReduceLayout& layout) {
    WholePlan plan = plan_whole_reduce(layout, {kPackWidth<R>, sizeof(typename R::State)},
                                       device_facts(layout.function));
    launch_reduce(layout.function, whole_kernel<R>, plan, reduction);
  }

  /// Kernels: by packs, if the strides are whole packs; else by single columns.
  template <class Op, class R>
  static void bias_backward(Op& op, R& sum, const detail::BiasLayout& layout) {
    const char* function = layout.sum.function;
    BiasPlan plan = plan_bias_backward(layout, {kPackWidth<R>, sizeof(typename R::State)},
                                       device_facts(function));
    MapAndSum<Op, R> both{op, sum};
    launch_reduce(
        function,
        plan.by_packs ? bias_backward_kernel<Op, R, kPackWidth<R>> : bias_backward_kernel<Op, R, 1>,
        plan, both);
  }
};

}  // namespace hl::gpu
