// The row kernel. Each row is reduced to a block of lanes. Sixteen rows' blocks are then halved
// together, which takes 15 vector merges where one row at a time would take 64.
#pragma once

#include "hl/cpu/reduce_steps.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

template <class R>
struct RowKernel {
  template <class Set>
  static HL_INLINE void run(const void* functor, ReduceTile& tile) {
    R reduction = *static_cast<const R*>(functor);
    const auto cols = static_cast<int>(tile.cols);
    const auto index_step = static_cast<int>(tile.index_step);
    auto* results = reinterpret_cast<StateBlock<R>*>(tile.states);
    for (int64_t first = 0; first < tile.rows; first += kLanes, ++results) {
      const Cursor<R> start = Cursor<R>::of(tile).moved(first, 0);
      const auto rows = static_cast<int>(std::min<int64_t>(kLanes, tile.rows - first));
      const auto first_index = static_cast<int>(tile.first_index + first * index_step);
      if (cols <= tuning::kLaneRowCols) {
        StateBlock<R> states;
        reduce_row_a_lane(reduction, start, rows, cols, first_index, index_step, states);
        assign(*results, 0, states);
        continue;
      }
      States<typename R::State, kLanes * kLanes> all;
      // The first loop is the second for short rows, less its tests.
      for (int row = 0; row < rows && cols < kLanes; ++row) {
        StateBlock<R> states;
        reset(reduction, states);
        add<Set>(reduction, start.moved(row, 0), cols, first_index + row * index_step, states);
        assign(all, row * kLanes, states);
      }
      for (int row = 0; row < rows && cols >= kLanes; ++row) {
        StateBlock<R> states;
        reduce_to_block<Set>(reduction, start.moved(row, 0), cols, first_index + row * index_step,
                             states);
        assign(all, row * kLanes, states);
      }
      // The constant lets the compiler unroll the usual case.
      if (rows == kLanes) {
        halve_rows(reduction, all, kLanes, *results);
      } else {
        halve_rows(reduction, all, rows, *results);
      }
    }
  }

 private:
  // Four independent blocks hide the latency of an addition.
  static constexpr int kStep = 4 * kLanes;

  static HL_INLINE void reduce_row_a_lane(R& reduction, Cursor<R> start, int rows, int cols,
                                          int first_index, int index_step, StateBlock<R>& states) {
    reset(reduction, states);
    for (int col = 0; col < cols; ++col) {
      InputLanes<R> inputs;
      HL_SIMD_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        const Cursor<R> at = start.moved(lane < rows ? lane : 0, col);
        inputs.a.at[lane] = *at.a;
        inputs.b.at[lane] = *at.b;
      }
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        const int index = first_index + (lane < rows ? lane : 0) * index_step + col;
        states.set(lane, inputs.added(reduction, states.get(lane), lane, index));
      }
    }
  }

  template <class Set>
  static HL_INLINE void reduce_to_block(R& reduction, Cursor<R> row, int cols, int first_index,
                                        StateBlock<R>& total) {
    reset(reduction, total);
    int col = 0;
    while (cols - col >= 2 * kStep) {
      const int end = col + std::min(cols - col, tuning::kRowRunSteps * kStep) / kStep * kStep;
      add_run<Set>(reduction, row, col, end, first_index, total,
                   std::make_integer_sequence<int, kStep / kLanes>{});
      col = end;
    }
    for (; cols - col >= kLanes; col += kLanes) {
      add<Set, true>(reduction, row.moved(0, col), kLanes, first_index + col, total);
    }
    if (col < cols) add<Set>(reduction, row.moved(0, col), cols - col, first_index + col, total);
  }

  template <class Set, int... I>
  static HL_INLINE void add_run(R& reduction, Cursor<R> row, int col, int end, int first_index,
                                StateBlock<R>& total, std::integer_sequence<int, I...> /*blocks*/) {
    StateBlock<R> runs[sizeof...(I)];
    (reset(reduction, runs[I]), ...);
    for (; col < end; col += kStep) {
      (add<Set, true>(reduction, row.moved(0, col).moved(0, I * kLanes), kLanes,
                      first_index + col + I * kLanes, runs[I]),
       ...);
    }
    merge(reduction, runs[0], runs[1]);
    merge(reduction, runs[2], runs[3]);
    merge(reduction, runs[0], runs[2]);
    merge(reduction, total, runs[0]);
  }

  template <class Set, bool Whole = false>
  static HL_INLINE void add(R& reduction, Cursor<R> from, int count, int first_index,
                            StateBlock<R>& states) {
    InputLanes<R> inputs;
    inputs.template fetch<Set>(from, count);
    HL_FUNCTOR_LOOP
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool wanted = Whole || lane < count;
      const int index = first_index + (wanted ? lane : 0);
      states.set_if(wanted, lane, inputs.added(reduction, states.get(lane), lane, index));
    }
  }
};

}  // namespace hl::cpu
