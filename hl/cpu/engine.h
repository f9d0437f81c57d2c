// The CPU's engines: pick the kernels for this processor, and hand them to a driver.
#pragma once

// A functor that stays scalar is no reason to warn, and nvcc passes on the pragma it does not know.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

#include "hl/core/bias_layout.h"
#include "hl/cpu/apply_kernel.h"
#include "hl/cpu/column_reduce_kernel.h"
#include "hl/cpu/row_reduce_kernel.h"

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#ifdef __clang__
#pragma clang diagnostic pop
#endif

namespace hl::cpu {

struct Engine {
  template <class Op, class... T>
  static void apply(Op& op, const detail::ApplyLayout& layout) {
    using Kernel = ApplyKernel<Op, std::make_integer_sequence<int, sizeof...(T)>, T...>;
    drive_apply(layout, kernel_for<Kernel, ApplyTile>(isa()), &op);
  }

  template <class R>
  static void reduce_rows(R& reduction, const detail::ReduceLayout& layout) {
    drive_row_reduce(layout, kernels_of<RowKernel<R>>(reduction, layout));
  }

  template <class R>
  static void reduce_columns(R& reduction, const detail::ReduceLayout& layout) {
    drive_column_reduce(layout, kernels_of<ColumnKernel<R>>(reduction, layout));
  }

  template <class R>
  static void reduce_whole(R& reduction, const detail::ReduceLayout& layout) {
    drive_whole_reduce(layout, kernels_of<RowKernel<R>>(reduction, layout));
  }

  /// Summing each tile of dx while it is in the cache measures slower than this, as it breaks up
  /// the long runs of loads and of stores past the cache.
  template <class Op, class R, class T = typename R::Element>
  static void bias_backward(Op& op, R& sum, const detail::BiasLayout& layout) {
    if (!layout.map.empty()) apply<Op, T, T, T, T>(op, layout.map);
    reduce_columns(sum, layout.sum);
  }

 private:
  template <class Kernel, class R>
  static ReduceKernels kernels_of(const R& reduction, const detail::ReduceLayout& layout) {
    const Isa set = isa();
    KernelFunction<SaveTile> save = kernel_for<SaveKernel<R>, SaveTile>(set);
    if constexpr (R::kDstMayBeFloat) {
      if (layout.dst_size == sizeof(float)) save = kernel_for<SaveKernel<R, float>, SaveTile>(set);
    }
    return {&reduction,
            sizeof(typename R::State),
            sizeof(word_t<typename R::State>),
            kernel_for<Kernel, ReduceTile>(set),
            kernel_for<MergeKernel<R>, MergeTile>(set),
            save};
  }
};

}  // namespace hl::cpu
