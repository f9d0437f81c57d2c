// The general kernel that reduces each row and then maps it. A row is read once, and stays in the
// shared memory of the threads that share it: from part of a warp to a cluster of blocks, or the
// whole grid. Only a row that is too long for that is read twice. A team of threads takes a span of
// the row a pack each at a time, and the elements after its last whole pack one each at a time.
// Blocks along x share a tile.
#pragma once

#include "hl/cuda/row_map_steps.cuh"
#include "hl/cuda/row_map_sums.cuh"

namespace hl::gpu {

template <class Program, class Indices = detail::Indices<Program::kCount>>
class SpanMapper;

template <class Program, int... I>
class SpanMapper<Program, stl::integer_sequence<int, I...>> {
 public:
  __device__ HL_INLINE SpanMapper(Program& program, const RowMapArgs<sizeof...(I)>& args)
      : program_(program),
        steps_(program.steps),
        args_(args),
        shape_(args.shape),
        exchange_(args.shape) {}

  __device__ HL_INLINE void run() {
    const uint32_t first_piece = blockIdx.x * shape_.chunks;
    const auto chunks = static_cast<int>(::min(shape_.chunks, shape_.pieces - first_piece));
    uint32_t tile = blockIdx.y * shape_.tile_rows;
    if (blockIdx.y < shape_.prefetching_slots) {
      enter(tile, first_piece);
      prefetch(0, first_piece + chunks - 1);
    }
    wait_for_previous_kernel();

    bool first_tile = true;
#pragma unroll 1
    for (; tile < shape_.rows; tile += shape_.slot_rows, first_tile = false) {
      // Down the pieces to reduce them, and up again to map them, so the first is loaded once.
      Summary total;
#pragma unroll 1
      for (int turn = 1 - chunks; turn < (kMapsEveryElement ? chunks : 1); ++turn) {
        const uint32_t piece = first_piece + ::abs(turn);
        enter(tile, piece);
        load(first_tile || chunks > 1);
        // Memory would otherwise stand idle until the block stores.
        if (shape_.lookahead != 0) {
          const bool last_turn = turn == (kMapsEveryElement ? chunks - 1 : 0);
          prefetch(last_turn ? shape_.lookahead : 0,
                   last_turn ? first_piece + chunks - 1 : first_piece + ::abs(turn + 1));
        }
        if (turn <= 0) {
          const Summary own = summarise(piece);
          total = turn == 1 - chunks ? own : steps_.merge(total, own);
        }
        if (turn == 0 && gridDim.x > 1) total = exchange_.share_among_parts(steps_, total);
        const bool last_tile = shape_.rows - tile <= shape_.slot_rows;
        if (turn >= 0) map(total);
        if (turn >= 0 && (chunks > 1 || last_tile)) (flush<I>(chunks > 1 && !first_tile), ...);
        if (shape_.log_team == 5 && (chunks > 1 || !last_tile)) __syncthreads();
      }
      exchange_.end_tile();
    }
    exchange_.end_kernel();
  }

 private:
  using T = typename Program::Element;
  using Steps = typename Program::Steps;
  using Summary = typename Steps::State;
  using Record = typename Program::Record;
  using RowUse = detail::RowUse;
  static constexpr int kSize = sizeof(T);
  static constexpr int kWidth = kPackBytes / kSize;
  static constexpr bool kMapsEveryElement = Program::kMapsEveryElement;
  // Sums fill shared memory with few threads, each of which must then have more under way.
  static constexpr int kUnroll = kHasSums<Program> ? 2 : 1;

  template <int Index>
  static constexpr RowUse kUse = Program::template kUse<Index>;

  __device__ HL_INLINE int team() const { return 1 << shape_.log_team; }
  __device__ HL_INLINE int member() const { return static_cast<int>(thread_) & (team() - 1); }
  __device__ HL_INLINE uint32_t row() const { return ::min(row_, shape_.rows - 1); }
  __device__ HL_INLINE bool active() const { return row_ < shape_.rows; }
  __device__ HL_INLINE uint32_t span_in_piece() const {
    return (thread_ & ((1U << shape_.log_lanes) - 1)) / kWarpThreads;
  }

  __device__ HL_INLINE void enter(uint32_t tile, uint32_t piece) {
    // What follows from the thread's number is cheaper to work out again than to keep in registers.
    asm volatile("" : "+r"(thread_));
    row_ = tile + (thread_ >> shape_.log_lanes);
    col_ = span_start(piece);
    bytes_ = span_bytes(col_);
  }

  __device__ HL_INLINE uint32_t span_start(uint32_t piece) const {
    return ::min(piece * shape_.piece_cols + span_in_piece() * shape_.span_cols, shape_.cols);
  }

  __device__ HL_INLINE int span_bytes(uint32_t start) const {
    return static_cast<int>(::min(shape_.cols - start, shape_.span_cols)) * kSize;
  }

  // A warp's spans are prefetched as one run.
  __device__ HL_INLINE void prefetch(uint32_t rows_ahead, uint32_t piece) const {
    const uint32_t first_row = row_ + rows_ahead;
    if (first_row >= shape_.rows || thread_ % kWarpThreads != 0) return;
    const int more_rows = ::min(shape_.rows - first_row, kWarpThreads >> shape_.log_team) - 1;
    const uint32_t col = span_start(piece);
    ((kUse<I> == RowUse::input && args_.operands[I].prefetched
          ? prefetch_run(address_of<T>(args_.operands[I], first_row, col),
                         more_rows * static_cast<int>(args_.operands[I].row_step) + span_bytes(col))
          : void()),
     ...);
  }

  // A broadcast row is held once for all the block's rows.
  __device__ HL_INLINE char* held(const RowMapOperand& operand) const {
    const uint32_t place = operand.row_step == 0 ? span_in_piece() : thread_ >> shape_.log_team;
    return shared_memory() + (operand.shared + place * operand.pitch + kPackBytes);
  }

  __device__ HL_INLINE void load(bool new_piece) {
    (start_load<I>(new_piece), ...);
    finish_copies();
    (finish_load<I>(new_piece), ...);
    const bool rows_share = ((kUse<I> == RowUse::input && args_.operands[I].row_step == 0 &&
                              args_.operands[I].pitch != 0) ||
                             ...);
    if (rows_share && new_piece && shape_.tile_rows > 1) __syncthreads();
  }

  template <int Index>
  __device__ HL_INLINE bool copies(bool new_piece) const {
    const RowMapOperand& operand = args_.operands[Index];
    if (kUse<Index> != RowUse::input || (Index >= Program::kLoadedEnd && operand.pitch == 0))
      return false;
    return operand.row_step != 0 || (new_piece && thread_ >> shape_.log_lanes == 0);
  }

  template <int Index>
  __device__ HL_INLINE void finish_load(bool new_piece) {
    const RowMapOperand& operand = args_.operands[Index];
    if (is_16_bit_v<T> && operand.route == Route::by_words && copies<Index>(new_piece)) {
      straighten(held(operand), address_of<T>(operand, row(), col_), bytes_, member());
    }
  }

  template <int Index>
  __device__ HL_INLINE void start_load([[maybe_unused]] bool new_piece) {
    const RowMapOperand& operand = args_.operands[Index];
    if constexpr (kUse<Index> == RowUse::input) {
      if (!copies<Index>(new_piece)) return;
      start_copy<T>(held(operand), operand, address_of<T>(operand, row(), col_), bytes_, member(),
                    team());
    } else if constexpr (is_row_input(kUse<Index>)) {
      detail::field<Index>(of_row_) =
          load_row_value<typename Program::template Stored<Index>>(operand, row());
    } else if constexpr (kUse<Index> == RowUse::column_sums) {
      const TeamSums<T> sums(shape_, operand);
#pragma unroll 1
      for (int at = member() * kPackBytes; at < bytes_ && new_piece; at += team() * kPackBytes) {
        sums.set(at, {});
      }
    }
  }

  template <int Index>
  __device__ HL_INLINE char* span_of() const {
    const RowMapOperand& operand = args_.operands[Index];
    if constexpr (kUse<Index> == RowUse::input) {
      if (Index < Program::kLoadedEnd || operand.pitch != 0) return held(operand);
    } else if constexpr (kUse<Index> == RowUse::output) {
      if (operand.route >= Route::staged_rows) return shared_memory() + run_of(operand).own;
    } else {
      return nullptr;
    }
    return address_of<T>(operand, row(), col_);
  }

  __device__ HL_INLINE StagedRun<T> run_of(const RowMapOperand& operand) const {
    return StagedRun<T>::of(shape_, operand, row_, col_);
  }

  template <int Count>
  using Stored = stl::conditional_t<Count == 1, T, FullPack<T>>;
  template <int Count>
  using Fetched = Values<Stored<Count>, sizeof...(I)>;

  // Count consecutive elements of each operand.
  template <int Count>
  struct Elements {
    Record records[Count];

    template <int Index>
    __device__ HL_INLINE void read(const Stored<Count>& stored) {
      if constexpr (kUse<Index> == RowUse::input && Count == 1) {
        detail::field<Index>(records[0]) = stored;
      } else if constexpr (kUse<Index> == RowUse::input) {
        const auto values = stored.widen();
#pragma unroll
        for (int i = 0; i < Count; ++i) detail::field<Index>(records[i]) = values.at[i];
      }
    }

    template <int Index>
    __device__ HL_INLINE Values<compute_t<T>, Count> values() {
      Values<compute_t<T>, Count> found;
#pragma unroll
      for (int i = 0; i < Count; ++i) found.at[i] = detail::field<Index>(records[i]);
      return found;
    }
  };

  // The compiler drops the loads of what a pass does not use.
  template <int Count>
  __device__ HL_INLINE static Fetched<Count> fetch(char* const* spans, int at) {
    return {{(kUse<I> == RowUse::input ? *reinterpret_cast<const Stored<Count>*>(spans[I] + at)
                                       : Stored<Count>{})...}};
  }

  template <int Count>
  __device__ HL_INLINE Elements<Count> elements_of(const Fetched<Count>& fetched) const {
    Elements<Count> elements;
#pragma unroll
    for (Record& record : elements.records) record = of_row_;
    (elements.template read<I>(fetched.at[I]), ...);
    return elements;
  }

  __device__ HL_INLINE int col_at(int at) const {
    return static_cast<int>(col_ + static_cast<uint32_t>(at) / kSize);
  }

  // Without a `first_result`, A is the first step. A fresh state keeps the chains of additions
  // short.
  template <int Count, class A, class... Result>
  __device__ HL_INLINE typename A::State reduce_at(A& step, char* const* spans, int at,
                                                   Result... first_result) {
    const Elements<Count> elements = elements_of<Count>(fetch<Count>(spans, at));
    auto state = step.init();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const int col = col_at(at) + i;
      state = step.add_value(
          state, col, program_.value_after(elements.records[i], row(), col, first_result...));
    }
    return state;
  }

  template <int Array, class A, class... Result>
  __device__ HL_INLINE typename A::State reduce_piece(A& step, Result... first_result) {
    char* const spans[] = {span_of<I>()...};
    const int whole = bytes_ & -kPackBytes;
    auto state = step.init();
#pragma unroll kUnroll
    for (int at = member() * kPackBytes; at < whole; at += team() * kPackBytes) {
      state = step.merge(state, reduce_at<kWidth>(step, spans, at, first_result...));
    }
#pragma unroll 1
    for (int at = whole + member() * kSize; at < bytes_; at += team() * kSize) {
      state = step.merge(state, reduce_at<1>(step, spans, at, first_result...));
    }
    return exchange_.template share_in_block<Array>(step, state, 1 << shape_.log_lanes);
  }

  __device__ HL_INLINE Summary summarise(uint32_t piece) {
    Summary own = steps_.init();
    own.count = static_cast<int>(::min(shape_.cols - piece * shape_.piece_cols, shape_.piece_cols));
    if constexpr (Steps::kHasFirst) own.first = reduce_piece<0>(steps_.first);
    own.second = reduce_piece<1>(steps_.second, steps_.first.finish(own.first, own.count));
    return own;
  }

  template <int Index, int Count>
  __device__ HL_INLINE void put(Elements<Count>& elements, char* span, int at) const {
    const RowMapOperand& operand = args_.operands[Index];
    if constexpr (kUse<Index> == RowUse::output && Count == 1) {
      *reinterpret_cast<T*>(span + at) = detail::field<Index>(elements.records[0]);
    } else if constexpr (kUse<Index> == RowUse::output) {
      const auto pack = FullPack<T>::narrow(elements.template values<Index>());
      operand.route == Route::aligned ? pack.store(span + at)
                                      : store_unaligned(pack, span + at, kWidth);
    } else if constexpr (kUse<Index> == RowUse::column_sums) {
      TeamSums<T>(shape_, operand).add(at, elements.template values<Index>());
    } else if constexpr (kUse<Index> == RowUse::row_output) {
      if (col_at(at) != 0) return;
      store_row_value<typename Program::template Stored<Index>>(
          operand, row_, detail::field<Index>(elements.records[0]));
    }
  }

  // Every thread of a warp makes each round: an output may take the place of the input that its
  // neighbour is about to read. Each round's loads start in the one before.
  template <int Count, class... Result>
  __device__ HL_INLINE void map_range(char* const* spans, int begin, int end, Result... results) {
    if (begin == end) return;
    const int offset = member() * Count * kSize;
    const int step = team() * Count * kSize;
    const int last = end - Count * kSize;
    Fetched<Count> next = fetch<Count>(spans, ::min(begin + offset, last));
#pragma unroll 1
    for (int round = begin; round < end; round += step) {
      const int at = round + offset;
      Elements<Count> elements = elements_of<Count>(next);
      if (at + step <= last) next = fetch<Count>(spans, at + step);
      __syncwarp();
      if (at > last || !active()) continue;
#pragma unroll
      for (int i = 0; i < Count; ++i)
        program_.map(elements.records[i], row(), col_at(at) + i, results...);
      (put<I>(elements, spans[I], at), ...);
    }
  }

  __device__ HL_INLINE void map(const Summary& total) {
    const auto cols = static_cast<int>(shape_.cols);
    const auto first = steps_.first.finish(total.first, cols);
    const auto second = steps_.second.finish(total.second, cols);
    char* const spans[] = {span_of<I>()...};
    if constexpr (kMapsEveryElement) {
      map_range<kWidth>(spans, 0, bytes_ & -kPackBytes, first, second);
      map_range<1>(spans, bytes_ & -kPackBytes, bytes_, first, second);
    } else if (col_ == 0) {
      map_range<1>(spans, 0, kSize, first, second);
    }
    (end_visit<I>(), ...);
    __syncwarp();
  }

  template <int Index>
  __device__ HL_INLINE void end_visit() {
    const RowMapOperand& operand = args_.operands[Index];
    if constexpr (kUse<Index> == RowUse::output) {
      if (operand.route >= Route::staged_rows) run_of(operand).copy_out(shape_, bytes_);
    } else if constexpr (kUse<Index> == RowUse::labels) {
      if (col_ == 0 && member() == 0) check_label(shape_, detail::field<Index>(of_row_), row());
    }
  }

  template <int Index>
  __device__ HL_INLINE void flush([[maybe_unused]] bool again) const {
    if constexpr (kUse<Index> == RowUse::column_sums) {
      TeamSums<T>(shape_, args_.operands[Index]).flush(blockIdx.y, col_, bytes_, again);
    }
  }

  Program& program_;
  Steps& steps_;
  const RowMapArgs<sizeof...(I)>& args_;
  const RowMapShape& shape_;
  Exchange<Steps> exchange_;
  uint32_t thread_ = threadIdx.x;
  uint32_t row_ = 0;  // One past the last repeats that, and stores nothing.
  uint32_t col_ = 0;  // Where the team's span starts,
  int bytes_ = 0;     // and its length, which may be 0.
  Record of_row_{};   // The operands that have one value a row.
};

template <class Program>
__global__ void __launch_bounds__(span_threads(kHasSums<Program>), 1)
    span_kernel(Program program, const __grid_constant__ RowMapArgs<Program::kCount> args) {
  require_device_program(program, typename Program::Outputs{}, typename Program::LoadedInputs{},
                         typename Program::OtherInputs{});
  SpanMapper<Program>(program, args).run();
}

}  // namespace hl::gpu
