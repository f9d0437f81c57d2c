// The kernel that reduces each row and then maps it, for rows that are very short, or so few that
// waiting is all that counts. A thread has one pack of a row, in registers. Its block's tiles lie
// whole packs apart, so all that depends on alignment is worked out once.
#pragma once

#include "hl/cuda/row_map_steps.cuh"
#include "hl/cuda/row_map_sums.cuh"

namespace hl::gpu {

template <class Program, class Indices = detail::Indices<Program::kCount>>
class PackMapper;

template <class Program, int... I>
class PackMapper<Program, stl::integer_sequence<int, I...>> {
 public:
  __device__ HL_INLINE PackMapper(Program& program, const RowMapArgs<sizeof...(I)>& args)
      : program_(program),
        args_(args),
        shape_(args.shape),
        row_(blockIdx.x * shape_.tile_rows + (threadIdx.x >> shape_.log_lanes)),
        own_col_((threadIdx.x & ((1U << shape_.log_lanes) - 1)) * kWidth),
        count_(::min(static_cast<int>(shape_.cols - own_col_), kWidth)),
        col_(count_ > 0 ? own_col_ : 0),
        loaded_(::min(static_cast<int>(shape_.cols - col_), kWidth)),
        span_col_(::min(own_col_ - own_col_ % (kWarpThreads * kWidth), shape_.cols)),
        span_bytes_(::min(shape_.cols - span_col_, kWarpThreads * kWidth) * sizeof(T)),
        strays_(loaded_),
        ports_{port_for<I>()...} {}

  __device__ HL_INLINE void run() {
    if (blockIdx.x < shape_.prefetching_slots) prefetch(0);
    wait_for_previous_kernel();
    uint32_t tile = blockIdx.x * shape_.tile_rows;
    load(true);
    while (true) {
      if (shape_.lookahead != 0) prefetch(shape_.lookahead);
      map_tile();
      tile += shape_.slot_rows;
      if (tile >= shape_.rows) break;
      row_ += shape_.slot_rows;
      (advance<I>(), ...);
      if (shape_.log_lanes > 5) __syncthreads();
      load(false);
    }
    (flush<I>(), ...);
  }

 private:
  using T = typename Program::Element;
  using Steps = typename Program::Steps;
  using Record = typename Program::Record;
  using RowUse = detail::RowUse;
  static constexpr int kWidth = kPackBytes / sizeof(T);
  using Lanes = Values<compute_t<T>, kWidth>;

  template <int Index>
  static constexpr RowUse kUse = Program::template kUse<Index>;

  // The compiler drops the members that an operand's use leaves alone.
  struct Port {
    char* address;
    int offset;  // Of the address within a pack.
    FullPack<T> pack;
    StagedRun<T> run;
    Lanes sums;
  };

  template <int Index>
  __device__ HL_INLINE Port port_for() const {
    const RowMapOperand& operand = args_.operands[Index];
    Port port{address_of<T>(operand, row_, col_)};
    port.offset = static_cast<int>(reinterpret_cast<uintptr_t>(port.address) % kPackBytes);
    if (kUse<Index> == RowUse::output && operand.route >= Route::staged_rows) {
      port.run = StagedRun<T>::of(shape_, operand, row_, span_col_);
      port.run.own += (col_ - span_col_) * sizeof(T);
    }
    return port;
  }

  template <int Index>
  __device__ HL_INLINE void advance() {
    Port& port = ports_[Index];
    port.address += args_.operands[Index].slot_step;
    port.run.first += args_.operands[Index].slot_step;
    port.run.first_row += shape_.slot_rows;
  }

  __device__ HL_INLINE uint32_t row() const { return ::min(row_, shape_.rows - 1); }
  __device__ HL_INLINE bool active() const { return row_ < shape_.rows; }

  __device__ HL_INLINE void prefetch(uint32_t rows_ahead) const {
    if (row_ + rows_ahead >= shape_.rows) return;
    ((!is_written(kUse<I>) && args_.operands[I].row_step != 0
          ? gpu::prefetch(ports_[I].address + rows_ahead * args_.operands[I].row_step)
          : void()),
     ...);
  }

  // All loads start before any is waited for. A broadcast row is loaded once.
  __device__ HL_INLINE void load(bool first_tile) {
    Window<T, kWidth> windows[sizeof...(I)] = {};
    (start_load<I>(windows[I], first_tile), ...);
    (finish_load<I>(windows[I], first_tile), ...);
  }

  template <int Index>
  __device__ HL_INLINE void start_load(Window<T, kWidth>& window, bool first_tile) {
    const RowMapOperand& operand = args_.operands[Index];
    if constexpr (kUse<Index> == RowUse::input) {
      const Port& port = ports_[Index];
      if (operand.row_step == 0 && !first_tile) return;
      if (active() && fits_windows(operand, port.address, port.address)) {
        window.load(port.address, kWidth, port.offset);
      } else {
        window.set(load_singly<T>(operand, address_of<T>(operand, row(), col_), loaded_));
      }
    } else if constexpr (is_row_input(kUse<Index>)) {
      detail::field<Index>(of_row_) =
          load_row_value<typename Program::template Stored<Index>>(operand, row());
    }
  }

  template <int Index>
  __device__ HL_INLINE void finish_load(const Window<T, kWidth>& window, bool first_tile) {
    if constexpr (kUse<Index> == RowUse::input) {
      if (args_.operands[Index].row_step == 0 && !first_tile) return;
      ports_[Index].pack = strays_.replace(window.get());
    } else if constexpr (kUse<Index> == RowUse::labels) {
      if (own_col_ == 0) check_label(shape_, detail::field<Index>(of_row_), row());
    }
  }

  template <int Index>
  __device__ HL_INLINE void read(Record& record, int lane) const {
    if constexpr (kUse<Index> == RowUse::input) {
      detail::field<Index>(record) = ports_[Index].pack.widen().at[lane];
    }
  }

  __device__ HL_INLINE int col_of(int lane) const {
    return static_cast<int>(col_) + (lane < loaded_ ? lane : 0);
  }

  template <int Array, class A>
  __device__ HL_INLINE auto reduce(A& step, const typename A::Value (&values)[kWidth]) {
    auto state = step.init();
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      const auto next = step.add_value(state, col_of(lane), values[lane]);
      if (lane < count_) state = next;
    }
    state =
        Exchange<Steps>(shape_).template share_in_block<Array>(step, state, 1 << shape_.log_lanes);
    return step.finish(state, static_cast<int>(shape_.cols));
  }

  __device__ HL_INLINE void map_tile() {
    // Comparing with it again costs less than keeping each lane's answer.
    asm volatile("" : "+r"(count_));
    Steps& steps = program_.steps;
    Record records[kWidth];
    typename Steps::First::Value loaded[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      records[lane] = of_row_;
      (read<I>(records[lane], lane), ...);
      loaded[lane] = program_.value_after(records[lane], row(), col_of(lane));
    }
    typename Steps::First::Result first{};
    if constexpr (Steps::kHasFirst) first = reduce<0>(steps.first, loaded);
    typename Steps::Second::Value values[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) values[lane] = steps.first.map(loaded[lane], first);
    const auto second = reduce<1>(steps.second, values);
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) program_.store(records[lane], values[lane], second);
    (put<I>(records), ...);
  }

  template <int Index>
  __device__ HL_INLINE void put(Record* records) {
    const RowMapOperand& operand = args_.operands[Index];
    Port& port = ports_[Index];
    if constexpr (kUse<Index> == RowUse::output) {
      Lanes values;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        values.at[lane] = detail::field<Index>(records[lane]);
      const auto pack = FullPack<T>::narrow(values);
      if (operand.route >= Route::staged_rows) {
        store_unaligned(pack, shared_memory() + port.run.own, count_);
        port.run.copy_out(shape_, span_bytes_);
      } else if (active() && operand.route == Route::aligned && count_ == kWidth) {
        pack.store(port.address);
      } else if (active()) {
        store_unaligned(pack, port.address, count_);
      }
    } else if constexpr (kUse<Index> == RowUse::column_sums) {
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        if (active()) port.sums.at[lane] += detail::field<Index>(records[lane]);
      }
    } else if constexpr (kUse<Index> == RowUse::row_output) {
      if (!active() || own_col_ != 0) return;
      store_row_value<typename Program::template Stored<Index>>(operand, row_,
                                                                detail::field<Index>(records[0]));
    }
  }

  template <int Index>
  __device__ HL_INLINE void flush() const {
    if constexpr (kUse<Index> == RowUse::column_sums) {
      const TeamSums<T> sums(shape_, args_.operands[Index]);
      if (count_ > 0) sums.set((col_ - span_col_) * sizeof(T), ports_[Index].sums);
      sums.flush(blockIdx.x, span_col_, span_bytes_, false);
    }
  }

  Program& program_;
  const RowMapArgs<sizeof...(I)>& args_;
  const RowMapShape& shape_;
  uint32_t row_;  // One past the last repeats that, and stores nothing.
  const uint32_t own_col_;
  int count_;           // If 0 or less, the thread repeats the row's first pack,
  const uint32_t col_;  // which starts here
  const int loaded_;    // and is this long.
  const uint32_t span_col_;
  const int span_bytes_;
  const StrayLanes<T> strays_;
  Port ports_[sizeof...(I)];
  Record of_row_{};  // The operands that have one value a row.
};

template <class Program>
__global__ void __launch_bounds__(kBlockThreads, pack_blocks(Program::kCount))
    pack_kernel(Program program, const __grid_constant__ RowMapArgs<Program::kCount> args) {
  PackMapper<Program>(program, args).run();
}

}  // namespace hl::gpu
