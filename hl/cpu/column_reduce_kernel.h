// The column kernel. It sweeps a few rows side by side into a row of states.
#pragma once

#include "hl/cpu/reduce_steps.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

/// A tile has at most tuning::kColumnRunRows rows.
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
      const Cursor<R> start = Cursor<R>::of(tile).moved(row, 0);
      int64_t col = 0;
      for (; tile.cols - col >= kBlocks * kLanes; col += kBlocks * kLanes) {
        sweep<Set>(reduction, tile, start.moved(0, col), row, end, col,
                   std::make_integer_sequence<int, kBlocks>{});
      }
      for (; col < tile.cols; col += kLanes) {
        Tails tails;
        Cursor<R> from = start.moved(0, col);
        if (tile.cols - col < kLanes) {
          from = tails.template fill<Set>(from, end - row, static_cast<int>(tile.cols - col));
        }
        sweep<Set>(reduction, tile, from, row, end, col, std::integer_sequence<int, 0>{});
      }
      row = end;
    } while (row < tile.rows);
  }

 private:
  using Element = typename R::Element;
  static constexpr int64_t kElementBytes = sizeof(Element);
  // Independent blocks hide the latency of an addition, as far as registers hold their states.
  static constexpr int64_t kBlocks = sizeof(typename R::State) <= 8 ? 4 : 2;

  // The rows' last columns, padded to whole blocks. With masked loads inside the sweep, g++ would
  // keep the states in memory.
  struct Tails {
    Lanes<Element> a[tuning::kColumnRunRows];
    Lanes<Element> b[tuning::kColumnRunRows];

    template <class Set>
    HL_INLINE Cursor<R> fill(Cursor<R> from, int64_t rows, int count) {
      for (int64_t row = 0; row < rows; ++row) {
        const Cursor<R> at = from.moved(row, 0);
        at.moved(rows, 0).prefetch();
        Set::copy_first(at.a, count, a[row]);
        if constexpr (R::kInputs == 2) Set::copy_first(at.b, count, b[row]);
      }
      constexpr int64_t kStride = sizeof(Lanes<Element>) / kElementBytes;
      return {a[0].at, b[0].at, kStride, kStride};
    }
  };

  static HL_INLINE int64_t pitch(const ReduceTile& tile) {
    return tile.inputs[0].ld * kElementBytes;
  }

  template <class Set, int... I>
  static HL_INLINE void sweep(R& reduction, const ReduceTile& tile, Cursor<R> from, int64_t begin,
                              int64_t end, int64_t col,
                              std::integer_sequence<int, I...> /*blocks*/) {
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
    for (int64_t row = begin; row < end; ++row, from = from.moved(1, 0)) {
      const auto index = static_cast<int>(tile.first_index + row * tile.fold);
      (add<Set>(reduction, from.moved(0, I * kLanes), index, row_in_fold + I * kLanes, states[I]),
       ...);
      (from.moved(rows_ahead, cols_ahead + I * kLanes).prefetch(), ...);
    }
    (assign(stored[I], 0, states[I]), ...);
  }

  template <class Set>
  static HL_INLINE void add(R& reduction, Cursor<R> from, int index, const int* row_in_fold,
                            StateBlock<R>& states) {
    InputLanes<R> inputs;
    inputs.template fetch<Set>(from, kLanes);
    HL_FUNCTOR_LOOP
    for (int lane = 0; lane < kLanes; ++lane) {
      states.set(lane, inputs.added(reduction, states.get(lane), lane, index + row_in_fold[lane]));
    }
  }
};

}  // namespace hl::cpu
