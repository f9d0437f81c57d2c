// The kernels that reduce each row and then map it with the row in registers, a few packs a thread.
// They spend far less than the span kernel before the first element, which is what counts for short
// rows and small matrices. One takes only whole, aligned packs. The other takes any: its block's
// tiles lie whole packs apart, so all that depends on alignment is worked out once. There, the
// store functor's inputs must be broadcast rows.
#pragma once

#include "hl/cuda/row_map_steps.cuh"
#include "hl/cuda/row_map_sums.cuh"

namespace hl::gpu {

template <class Program, bool Aligned, class Indices = detail::Indices<Program::kCount>>
class PackMapper;

template <class Program, bool Aligned, int... I>
class PackMapper<Program, Aligned, stl::integer_sequence<int, I...>> {
 public:
  __device__ HL_INLINE PackMapper(Program& program, const RowMapArgs<sizeof...(I)>& args)
      : program_(program),
        args_(args),
        shape_(args.shape),
        row_(blockIdx.x * shape_.tile_rows + (threadIdx.x >> shape_.log_lanes)),
        span_col_(
            ::min((threadIdx.x & ((1U << shape_.log_lanes) - 1)) / kWarpThreads * shape_.span_cols,
                  shape_.cols)),
        span_bytes_(::min(shape_.cols - span_col_, shape_.span_cols) * kSize),
        first_at_((threadIdx.x & ((1U << shape_.log_team) - 1)) * kPackBytes),
        ports_{port_for<I>()...} {}

  __device__ HL_INLINE void run() {
    if (blockIdx.x < shape_.prefetching_slots) prefetch(0);
    wait_for_previous_kernel();
    (load_once<I>(), ...);
    for (uint32_t tile = blockIdx.x * shape_.tile_rows;;) {
      load();
      if (shape_.lookahead != 0) prefetch(shape_.lookahead);
      map_tile();
      tile += shape_.slot_rows;
      if (tile >= shape_.rows) break;
      row_ += shape_.slot_rows;
      (advance<I>(), ...);
      // With two steps, each one's barrier keeps the other's states until all have read them.
      if (!Steps::kHasFirst && shape_.log_lanes > 5) __syncthreads();
    }
    (flush<I>(), ...);
  }

 private:
  using T = typename Program::Element;
  using Steps = typename Program::Steps;
  using Record = typename Program::Record;
  using RowUse = detail::RowUse;
  static constexpr int kSize = sizeof(T);
  static constexpr int kLogSize = kSize / 4 + 1;
  static constexpr int kWidth = kPackBytes / kSize;
  static constexpr int kPacks = packs_a_thread(Aligned, kSize, kHasSums<Program>);
  using Lanes = Values<compute_t<T>, kWidth>;
  using Windows = Values<Window<T, kWidth, Aligned>, kPacks>;

  template <int Index>
  static constexpr RowUse kUse = Program::template kUse<Index>;

  // The compiler drops the members that an operand's use leaves alone.
  struct Port {
    char* span;
    int offset;  // Of the row within a pack.
    FullPack<T> packs[kPacks];
    StagedRun<T> run;
    Lanes sums[kPacks];
  };

  __device__ HL_INLINE uint32_t row() const { return ::min(row_, shape_.rows - 1); }
  __device__ HL_INLINE bool active() const { return row_ < shape_.rows; }

  // Where pack k lies in the span, in bytes, and its elements: 0 or less if there is no such pack.
  __device__ HL_INLINE int own_at(int k) const {
    return first_at_ + (k * kPackBytes << shape_.log_team);
  }
  __device__ HL_INLINE int count(int k) const {
    return ::min((span_bytes_ - own_at(k)) >> kLogSize, kWidth);
  }
  __device__ HL_INLINE bool exists(int k) const { return own_at(k) < span_bytes_ && active(); }

  // The aligned kernel skips a pack that does not exist. The other works on the row's first
  // instead: without branches, the compiler keeps values from one pass for the next.
  __device__ HL_INLINE bool works_on(int k) const { return !Aligned || exists(k); }
  __device__ HL_INLINE int at(int k) const {
    return Aligned || own_at(k) < span_bytes_ ? own_at(k) : -static_cast<int>(span_col_ * kSize);
  }
  __device__ HL_INLINE int first_col(int k) const {
    return static_cast<int>(span_col_) + (at(k) >> kLogSize);
  }
  __device__ HL_INLINE int loaded(int k) const {
    return Aligned ? kWidth : ::min(static_cast<int>(shape_.cols) - first_col(k), kWidth);
  }
  __device__ HL_INLINE int col_of(int k, int lane) const {
    return first_col(k) + (lane < loaded(k) ? lane : 0);
  }

  template <int Index>
  __device__ HL_INLINE Port port_for() const {
    const RowMapOperand& operand = args_.operands[Index];
    Port port{const_cast<char*>(operand.data) + row_ * operand.row_step};
    port.offset =
        Aligned ? 0 : static_cast<int>(reinterpret_cast<uintptr_t>(port.span) % kPackBytes);
    if (is_per_element(kUse<Index>)) port.span += span_col_ * kSize;
    if (!Aligned && kUse<Index> == RowUse::output && operand.route >= Route::staged_rows) {
      port.run = StagedRun<T>::of(shape_, operand, row_, span_col_);
    }
    return port;
  }

  template <int Index>
  __device__ HL_INLINE void advance() {
    Port& port = ports_[Index];
    port.span += args_.operands[Index].slot_step;
    port.run.first += args_.operands[Index].slot_step;
    port.run.first_row += shape_.slot_rows;
  }

  __device__ HL_INLINE void prefetch(uint32_t rows_ahead) const {
    if (row_ + rows_ahead < shape_.rows) (prefetch_operand<I>(rows_ahead), ...);
  }

  template <int Index>
  __device__ HL_INLINE void prefetch_operand(uint32_t rows_ahead) const {
    const RowMapOperand& operand = args_.operands[Index];
    [[maybe_unused]] const char* span = ports_[Index].span + rows_ahead * operand.row_step;
    if (operand.row_step == 0) return;
    if constexpr (is_row_input(kUse<Index>)) {
      gpu::prefetch(span);
    } else if constexpr (kUse<Index> == RowUse::input && Index < Program::kLoadedEnd) {
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        if (own_at(k) < span_bytes_ && (Aligned || operand.route != Route::repeated))
          gpu::prefetch(span + own_at(k));
      }
    }
  }

  // All of a tile's loads start before any is waited for.
  __device__ HL_INLINE void load() {
    Windows windows[sizeof...(I)];
    ((loads_each_tile<I>() ? start_load<I>(windows[I]) : void()), ...);
    (load_late<I>(0), ...);
    ((loads_each_tile<I>() ? finish_load<I>(windows[I]) : void()), ...);
  }

  // Only a block that sums has enough tiles to repay asking which inputs are broadcast.
  template <int Index>
  __device__ HL_INLINE bool loads_each_tile() const {
    if (kUse<Index> != RowUse::input) return true;
    return Index < Program::kLoadedEnd && (!kHasSums<Program> || Index == Program::kOutputs ||
                                           args_.operands[Index].row_step != 0);
  }

  // The aligned kernel saves registers by loading the store functor's inputs as it needs them,
  // but for the first pack, which is all that a small matrix has.
  template <int Index>
  static constexpr bool kLoadsLate =
      Aligned && kUse<Index> == RowUse::input && Index >= Program::kLoadedEnd;

  template <int Index>
  __device__ HL_INLINE void load_once() {
    if (!kLoadsLate<Index> && !loads_each_tile<Index>()) {
      Windows windows;
      start_load<Index>(windows);
      finish_load<Index>(windows);
    }
  }

  template <int Index>
  __device__ HL_INLINE void load_late([[maybe_unused]] int k) {
    if constexpr (kLoadsLate<Index>) {
      // Left unset, it would keep its registers from one tile to the next.
      ports_[Index].packs[k] =
          exists(k) ? FullPack<T>::load(ports_[Index].span + own_at(k)) : FullPack<T>{};
    }
  }

  template <int Index>
  __device__ HL_INLINE void start_load(Windows& windows) {
    const RowMapOperand& operand = args_.operands[Index];
    if constexpr (kUse<Index> == RowUse::input) {
      Port& port = ports_[Index];
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        const char* address = port.span + at(k);
        if (Aligned) {
          if (exists(k)) port.packs[k] = FullPack<T>::load(address);
        } else if (active() && fits_window(operand, address)) {
          windows.at[k].load(address, kWidth, port.offset);
        } else {
          windows.at[k].set(
              load_singly<T>(operand, address_of<T>(operand, row(), first_col(k)), loaded(k)));
        }
      }
    } else if constexpr (is_row_input(kUse<Index>)) {
      detail::field<Index>(of_row_) =
          load_row_value<typename Program::template Stored<Index>>(operand, row());
    }
  }

  template <int Index>
  __device__ HL_INLINE void finish_load(const Windows& windows) {
    if constexpr (kUse<Index> == RowUse::input && !Aligned) {
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        ports_[Index].packs[k] = without_strays(windows.at[k].get(), loaded(k));
      }
    } else if constexpr (kUse<Index> == RowUse::labels) {
      if (span_col_ == 0 && first_at_ == 0)
        check_label(shape_, detail::field<Index>(of_row_), row());
    }
  }

  __device__ HL_INLINE Record record_at(int k, int lane) const {
    Record record = of_row_;
    (read<I>(record, k, lane), ...);
    return record;
  }

  template <int Index>
  __device__ HL_INLINE void read(Record& record, int k, int lane) const {
    if constexpr (kUse<Index> == RowUse::input)
      detail::field<Index>(record) = ports_[Index].packs[k].widen().at[lane];
  }

  // Without a `first_result`, A is the first step. The order of additions is the span kernel's.
  template <int Array, class A, class... Result>
  __device__ HL_INLINE auto reduce(A& step, Values<typename A::Value, kWidth>* values,
                                   Result... first_result) {
    auto total = step.init();
#pragma unroll
    for (int k = 0; k < kPacks; ++k) {
      if (!works_on(k)) continue;
      auto state = step.init();
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        values[k].at[lane] =
            program_.value_after(record_at(k, lane), row(), col_of(k, lane), first_result...);
        const auto next = step.add_value(state, col_of(k, lane), values[k].at[lane]);
        if (Aligned || lane < count(k)) state = next;
      }
      total = !Aligned && k == 0 ? state : step.merge(total, state);
    }
    total =
        Exchange<Steps>(shape_).template share_in_block<Array>(step, total, 1 << shape_.log_lanes);
    return step.finish(total, static_cast<int>(shape_.cols));
  }

  __device__ HL_INLINE void map_tile() {
    typename Steps::First::Result first{};
    Values<typename Steps::First::Value, kWidth> loaded_values[kPacks];
    Values<typename Steps::Second::Value, kWidth> values[kPacks];
    if constexpr (Steps::kHasFirst) first = reduce<0>(program_.steps.first, loaded_values);
    const auto second = reduce<1>(program_.steps.second, values, first);
#pragma unroll
    for (int k = 0; k < kPacks; ++k) {
      if (!exists(k)) continue;
      if (k > 0) (load_late<I>(k), ...);
      Record records[kWidth];
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        records[lane] = record_at(k, lane);
        if constexpr (Aligned) {
          program_.map(records[lane], row(), col_of(k, lane), first, second);
        } else {
          program_.store(records[lane], values[k].at[lane], second);
        }
      }
      (put<I>(records, k), ...);
    }
    (end_tile<I>(), ...);
  }

  template <int Index>
  __device__ HL_INLINE void put(Record* records, int k) {
    const RowMapOperand& operand = args_.operands[Index];
    Port& port = ports_[Index];
    if constexpr (kUse<Index> == RowUse::output) {
      Lanes values;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        values.at[lane] = detail::field<Index>(records[lane]);
      const auto pack = FullPack<T>::narrow(values);
      if (!Aligned && operand.route >= Route::staged_rows) {
        store_unaligned(pack, shared_memory() + port.run.own + own_at(k), count(k));
      } else if (Aligned || (operand.route == Route::aligned && count(k) == kWidth)) {
        pack.store(port.span + own_at(k));
      } else {
        store_unaligned(pack, port.span + own_at(k), count(k));
      }
    } else if constexpr (kUse<Index> == RowUse::column_sums) {
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        port.sums[k].at[lane] += detail::field<Index>(records[lane]);
    } else if constexpr (kUse<Index> == RowUse::row_output) {
      if (k != 0 || span_col_ != 0 || first_at_ != 0) return;
      store_row_value<typename Program::template Stored<Index>>(operand, row_,
                                                                detail::field<Index>(records[0]));
    }
  }

  template <int Index>
  __device__ HL_INLINE void end_tile() const {
    if constexpr (kUse<Index> == RowUse::output && !Aligned) {
      if (args_.operands[Index].route >= Route::staged_rows)
        ports_[Index].run.copy_out(shape_, span_bytes_);
    }
  }

  template <int Index>
  __device__ HL_INLINE void flush() const {
    if constexpr (kUse<Index> == RowUse::column_sums) {
      const TeamSums<T> sums(shape_, args_.operands[Index]);
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        if (own_at(k) < span_bytes_) sums.set(own_at(k), ports_[Index].sums[k]);
      }
      sums.flush(blockIdx.x, span_col_, span_bytes_, false);
    }
  }

  Program& program_;
  const RowMapArgs<sizeof...(I)>& args_;
  const RowMapShape& shape_;
  uint32_t row_;  // One past the last stores nothing.
  const uint32_t span_col_;
  const int span_bytes_;
  const int first_at_;
  Port ports_[sizeof...(I)];
  Record of_row_{};  // The operands that have one value a row.
};

template <class Program, bool Aligned>
__global__ void __launch_bounds__(pack_threads(kHasSums<Program>),
                                  pack_blocks(kHasSums<Program>, Program::kCount))
    pack_kernel(Program program, const __grid_constant__ RowMapArgs<Program::kCount> args) {
  PackMapper<Program, Aligned>(program, args).run();
}

}  // namespace hl::gpu
