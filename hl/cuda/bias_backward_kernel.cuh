// The backward pass with a bias gradient. It is the column kernel, with a sweep that computes and
// stores each element that it adds. A thread keeps its columns, so it loads their bias once.
#pragma once

#include "hl/core/choice.h"
#include "hl/cuda/column_reduce_kernel.cuh"
#include "hl/cuda/user_code.cuh"

namespace hl::gpu {

template <class Op, class R>
struct MapAndSum {
  Op op;
  R sum;
};

/// Starts a round of rows on its way to the L2 cache. Neighbouring threads share a sector, so each
/// asks for only one of the rows.
template <class T, int Rows>
__device__ HL_INLINE void prefetch_round(const BiasArgs& args, uint32_t row, uint32_t col,
                                         uint32_t end) {
  row += threadIdx.x % Rows * args.row_lanes;
  if (row >= end || (row == args.rows - 1 && col >= args.last_row_cols)) return;
  for (const ReduceSource& source : args.sources) {
    prefetch(source.data + row * source.row_step + col * sizeof(T));
  }
}

/// The rows that a thread has in flight, Width columns of each.
template <class T, int Width>
class BiasRound {
 public:
  using Compute = compute_t<T>;
  static constexpr int kRows = tuning::bias_backward(sizeof(T), Width > 1).loads / 2;

  __device__ HL_INLINE BiasRound(const BiasArgs& args, uint32_t col) : args_(args), col_(col) {
    const auto* bias = static_cast<const T*>(args.bias);
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      // A spare lane wraps round too.
      const uint32_t at = col + lane;
      bias_.at[lane] = bias[at - args.true_cols.divide(at) * args.true_cols.value];
    }
  }

  /// Loads `row` and those that follow it, row_lanes apart, as far as `end`.
  __device__ HL_INLINE void load(uint32_t row, uint32_t end) {
    row_ = row;
    end_ = end;
    whole_ = (Width == 1 || args_.aligned) && count(kRows - 1) == Width;
    Stored stored[2][kRows];
    if (whole_) {
      load_rows<true>(stored);
    } else {
      load_rows<false>(stored);
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      values_[i] = widen(stored[0][i]);
      x_[i] = widen(stored[1][i]);
    }
  }

  /// Turns dy into dx.
  template <class Chosen>
  __device__ HL_INLINE void operator()(Chosen& op) {
#pragma unroll
    for (int k = 0; k < kRows * Width; ++k) {
      Compute& value = values_[k / Width].at[k % Width];
      Compute dy = value;
      call_lane<is_16_bit_v<T>>(op, k, value, dy, x_[k / Width].at[k % Width], bias_.at[k % Width]);
    }
  }

  /// Stores dx, and adds it as it was stored.
  __device__ HL_INLINE void store(Compute (&sums)[Width]) const {
    if (whole_) {
      store_rows<true>(sums);
    } else {
      store_rows<false>(sums);
    }
  }

 private:
  using Lanes = Values<Compute, Width>;
  using Stored = stl::conditional_t<Width == 1, T, Pack<T, Width>>;

  // The columns that row i of the round has; 0 or less for none.
  __device__ HL_INLINE int count(int i) const {
    const uint32_t row = row_ + i * args_.row_lanes;
    const uint32_t cols = row == args_.rows - 1 ? args_.last_row_cols : args_.cols;
    if (row >= end_) return 0;
    return Width == 1 ? 1 : ::min(static_cast<int>(cols - col_), Width);
  }

  template <bool Whole>
  __device__ HL_INLINE void store_rows(Compute (&sums)[Width]) const {
    char* address = args_.dx + row_ * args_.dx_row_step + col_ * sizeof(T);
#pragma unroll
    for (int i = 0; i < kRows; ++i, address += args_.row_lanes * args_.dx_row_step) {
      const Stored stored = narrow(values_[i]);
      const Lanes rounded = widen(stored);
      if (Whole) *reinterpret_cast<Stored*>(address) = stored;
#pragma unroll
      for (int lane = 0; lane < Width; ++lane) {
        if (!Whole) {
          if (lane >= count(i)) continue;
          reinterpret_cast<T*>(address)[lane] = detail::bit_cast<Values<T, Width>>(stored).at[lane];
        }
        sums[lane] += rounded.at[lane];
      }
    }
  }

  template <bool Whole>
  __device__ HL_INLINE void load_rows(Stored (&stored)[2][kRows]) const {
#pragma unroll
    for (int input = 0; input < 2; ++input) {
      const ReduceSource& source = args_.sources[input];
      const char* address = source.data + row_ * source.row_step + col_ * sizeof(T);
#pragma unroll
      for (int i = 0; i < kRows; ++i, address += args_.row_lanes * source.row_step) {
        if constexpr (Whole) {
          stored[input][i] = *reinterpret_cast<const Stored*>(address);
        } else {
          stored[input][i] = detail::bit_cast<Stored>(load_first<T, Width>(address, count(i)));
        }
      }
    }
  }

  __device__ HL_INLINE static Lanes widen(const Stored& stored) {
    if constexpr (Width == 1) {
      return {{stored}};
    } else {
      return stored.widen();
    }
  }

  __device__ HL_INLINE static Stored narrow(const Lanes& lanes) {
    if constexpr (Width == 1) {
      return lanes.at[0];
    } else {
      return Stored::narrow(lanes);
    }
  }

  const BiasArgs& args_;
  uint32_t col_;
  uint32_t row_;
  uint32_t end_;
  bool whole_;  // Every row is there, and is one aligned access.
  Lanes bias_;
  Lanes values_[kRows];
  Lanes x_[kRows];
};

template <int Width, class T, class Op>
__device__ HL_INLINE void sweep_bias_rows(Op& op, const BiasArgs& args, uint32_t row_lane,
                                          uint32_t col, compute_t<T>* totals) {
  using Rows = BiasRound<T, Width>;
  const uint32_t begin = blockIdx.y * args.part_length;
  const uint32_t end = ::min(begin + args.part_length, args.rows);
  prefetch_round<T, Rows::kRows>(args, begin + row_lane, col, end);
  wait_for_previous_kernel();
  Rows rows(args, col);
#pragma unroll
  for (int lane = 0; lane < Width; ++lane) totals[lane] = 0;
  for (uint32_t row = begin + row_lane; row < end;) {
    compute_t<T> run[Width] = {};
    const uint32_t run_end = ::min(row + kRunRows * args.row_lanes, end);
#pragma unroll 1
    for (; row < run_end; row += Rows::kRows * args.row_lanes) {
      rows.load(row, end);
      detail::with_chosen(op, rows);
      rows.store(run);
    }
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) totals[lane] += run[lane];
  }
}

/// R is a sum.
template <class Op, class R, int Width, class T = typename R::Element>
__global__ void __launch_bounds__(kBlockThreads, tuning::bias_backward(sizeof(T), Width > 1).blocks)
    bias_backward_kernel(MapAndSum<Op, R> both, const BiasArgs args) {
  reduce_tile<Width>(both.sum, args,
                     [&](uint32_t row_lane, uint32_t col, typename R::State* totals) {
                       sweep_bias_rows<Width, T>(both.op, args, row_lane, col, totals);
                     });
}

}  // namespace hl::gpu
