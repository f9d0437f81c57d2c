// The column kernel. It sweeps a few rows side by side into a row of states.
#pragma once

#include "hl/cpu/reduce_steps.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

template <class R>
struct ColumnKernel {
  template <class Set>
  static HL_INLINE void run(const void* functor, ReduceTile& args) {
    R reduction = *static_cast<const R*>(functor);
    const ReduceTile tile = args;
    const bool short_rows = pitch(tile) <= tuning::kShortRowBytes;
    const int64_t rows_at_once = short_rows ? tile.rows : tuning::kColumnStreams / R::kInputs;
    int64_t row = 0;
    do {
      const int64_t end = std::min(row + rows_at_once, tile.rows);
      int64_t col = 0;
      for (; tile.cols - col >= kBlocks * kLanes; col += kBlocks * kLanes) {
        sweep<Set>(reduction, tile, row, end, col, kLanes,
                   std::make_integer_sequence<int, kBlocks>{});
      }
      for (; tile.cols - col >= kLanes; col += kLanes) {
        sweep<Set>(reduction, tile, row, end, col, kLanes, std::integer_sequence<int, 0>{});
      }
      if (const auto rest = static_cast<int>(tile.cols - col); rest > 0) {
        sweep<Set>(reduction, tile, row, end, col, rest, std::integer_sequence<int, 0>{});
      }
      row = end;
    } while (row < tile.rows);
  }

 private:
  static constexpr int64_t kElementBytes = sizeof(typename R::Element);
  // Independent blocks hide the latency of an addition, as far as registers hold their states.
  static constexpr int64_t kBlocks = sizeof(typename R::State) <= 8 ? 4 : 2;

  static HL_INLINE int64_t pitch(const ReduceTile& tile) {
    return tile.inputs[0].ld * kElementBytes;
  }

  template <class Set, int... I>
  static HL_INLINE void sweep(R& reduction, const ReduceTile& tile, int64_t begin, int64_t end,
                              int64_t col, int count, std::integer_sequence<int, I...> /*blocks*/) {
    StateBlock<R>* stored = reinterpret_cast<StateBlock<R>*>(tile.states) + col / kLanes;
    StateBlock<R> states[sizeof...(I)];
    if (begin == 0) {
      (reset(reduction, states[I]), ...);
    } else {
      (assign(states[I], 0, stored[I]), ...);
    }
    static constexpr int kUnfolded[kBlocks * kLanes] = {};
    const int* row_in_fold = tile.row_in_fold != nullptr ? tile.row_in_fold + col : kUnfolded;
    // Hardware prefetchers lose track of several rows read side by side.
    const bool near_rows = pitch(tile) <= tuning::kNearRowBytes;
    const int64_t rows_ahead = near_rows ? end - begin : 0;
    const int64_t cols_ahead = near_rows ? 0 : tuning::kPrefetchBytes / kElementBytes;
    for (int64_t row = begin; row < end; ++row) {
      const auto index = static_cast<int>(tile.first_index + row * tile.fold);
      const Cursor<R> from = Cursor<R>::of(tile).moved(row, col);
      (add<Set>(reduction, from.moved(0, I * kLanes), count, index, row_in_fold + I * kLanes,
                states[I]),
       ...);
      (from.moved(rows_ahead, cols_ahead + I * kLanes).prefetch(), ...);
    }
    (assign(stored[I], 0, states[I]), ...);
  }

  template <class Set>
  static HL_INLINE void add(R& reduction, Cursor<R> from, int count, int index,
                            const int* row_in_fold, StateBlock<R>& states) {
    InputLanes<R> inputs;
    inputs.template fetch<Set>(from, count);
    HL_FUNCTOR_LOOP
    for (int lane = 0; lane < kLanes; ++lane) {
      states.set(lane, inputs.added(reduction, states.get(lane), lane, index + row_in_fold[lane]));
    }
  }
};

}  // namespace hl::cpu
