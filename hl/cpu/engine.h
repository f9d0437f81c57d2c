// The CPU's engines: pick the kernels for this processor, and hand them to a driver.
#pragma once

// These go round the kernels' headers. A functor that stays scalar is no reason to warn, and nvcc
// passes on the pragma it does not know.
#if defined(__NVCC__)
#define HL_BEGIN_KERNELS _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1675")
#define HL_END_KERNELS _Pragma("nv_diagnostic pop")
#elif defined(__clang__)
#define HL_BEGIN_KERNELS \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wpass-failed\"")
#define HL_END_KERNELS _Pragma("clang diagnostic pop")
#else
#define HL_BEGIN_KERNELS
#define HL_END_KERNELS
#endif

HL_BEGIN_KERNELS
#include "hl/core/bias_layout.h"
#include "hl/cpu/apply_kernel.h"
#include "hl/cpu/column_reduce_kernel.h"
#include "hl/cpu/row_reduce_kernel.h"
HL_END_KERNELS

namespace hl::cpu {

struct Engine {
  static constexpr Place kPlace = Place::cpu;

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
