// The column kernel. It sweeps a few rows side by side into a row of states.
#pragma once

#include "hl/cpu/reduce_steps.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

template <class R>
struct ColumnKernel {
  template <class Set>
  static HL_INLINE void run(const void* functor, ReduceTile& args) {
    constexpr int kRowsAtOnce = tuning::kColumnStreams / R::kInputs;
    R reduction = *static_cast<const R*>(functor);
    const ReduceTile tile = args;
    int64_t row = 0;
    do {
      const int64_t end = std::min(row + kRowsAtOnce, tile.rows);
      int64_t col = 0;
      for (; tile.cols - col >= kLanes; col += kLanes) {
        sweep<Set>(reduction, tile, row, end, col, kLanes);
      }
      const auto rest = static_cast<int>(tile.cols - col);
      if (rest > 0) sweep<Set>(reduction, tile, row, end, col, rest);
      row = end;
    } while (row < tile.rows);
  }

 private:
  template <class Set>
  static HL_INLINE void sweep(R& reduction, const ReduceTile& tile, int64_t begin, int64_t end,
                              int64_t col, int count) {
    StateBlock<R>& stored = reinterpret_cast<StateBlock<R>*>(tile.states)[col / kLanes];
    StateBlock<R> states;
    if (begin == 0) {
      reset(reduction, states);
    } else {
      assign(states, 0, stored);
    }
    static constexpr int kUnfolded[kLanes] = {};
    const int* row_in_fold = tile.row_in_fold != nullptr ? tile.row_in_fold + col : kUnfolded;
    for (int64_t row = begin; row < end; ++row) {
      InputLanes<R> inputs;
      inputs.template fetch<Set>(Cursor<R>::of(tile).moved(row, col), count);
      const auto index = static_cast<int>(tile.first_index + row * tile.fold);
      HL_SIMD_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        states.set(lane, inputs.added(reduction, states.get(lane), lane, index + row_in_fold[lane]));
      }
    }
    assign(stored, 0, states);
  }
};

}  // namespace hl::cpu
