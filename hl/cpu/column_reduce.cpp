// Shares strips of columns, and parts of the rows, among threads. Runs of rows are merged as one
// balanced tree. A part is a subtree of it, so the order of additions depends on the shape alone.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "hl/cpu/reducer.h"
#include "hl/cpu/workers.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

using detail::ceil_div;
using detail::round_up;

constexpr int64_t kRunRows = tuning::kColumnRunRows;

struct Split {
  int workers;
  int64_t strip_cols;
  int64_t strips;
  int64_t part_runs;  // A power of two, if there are several parts.
  int64_t parts;
  int64_t stack_bytes;  // For each worker.
  int64_t partials_bytes;

  int64_t scratch_bytes() const { return workers * stack_bytes + partials_bytes; }
};

Split split_with_strips(const Reducer& reducer, const ReduceTile& matrix, int workers,
                        int64_t widest) {
  const int64_t runs = std::max<int64_t>(ceil_div(matrix.rows, kRunRows), 1);
  Split split{workers, matrix.cols, 1, runs, 1, 0, 0};
  if (workers > 1 || matrix.cols > widest) {
    int64_t strips = ceil_div(matrix.cols, widest);
    const int64_t balanced = int64_t{4} * workers;
    // A strip for each worker saves merging across them, if memory serves strips that narrow.
    const int64_t wide_strips = matrix.cols / tuning::kLeastStripCols;
    if (workers > 1 && runs > 1 && strips < balanced &&
        (runs >= balanced || wide_strips < workers)) {
      strips = std::max(strips, std::min(ceil_div(balanced, runs), wide_strips));
      split.part_runs = 1;
      while (strips * (runs / (2 * split.part_runs)) >= balanced) split.part_runs *= 2;
      split.parts = ceil_div(runs, split.part_runs);
      split.partials_bytes = split.parts * reducer.bytes_for(matrix.cols);
    } else {
      strips = round_up(strips, workers);
    }
    split.strip_cols = round_up(ceil_div(matrix.cols, strips), kLanes);
    split.strips = ceil_div(matrix.cols, split.strip_cols);
  }
  const int levels = 64 - __builtin_clzll(split.part_runs);
  split.stack_bytes = round_up(levels * reducer.bytes_for(split.strip_cols), 64);
  return split;
}

// Narrows the strips until scratch memory is within 3 MiB plus 1/128 of the input.
Split split_for(const Reducer& reducer, const ReduceTile& matrix, int state_bytes) {
  const int workers = workers_for(reducer.input_bytes());
  const int64_t budget = (int64_t{3} << 20) + reducer.input_bytes() / 128;
  const int strip_bytes = matrix.rows <= kRunRows ? tuning::kOneRunStripBytes : tuning::kStripBytes;
  for (int64_t widest = strip_bytes / state_bytes;; widest /= 2) {
    const Split split = split_with_strips(reducer, matrix, workers, widest);
    if (split.scratch_bytes() <= budget || widest <= kLanes) return split;
  }
}

// Leaves the states of rows [begin, end) at the bottom of `stack`. As in a binary counter, run n is
// followed by one merge for each trailing 1 in n.
void reduce_strip(const Reducer& reducer, const ReduceTile& matrix, int64_t begin, int64_t end,
                  int64_t col, int64_t cols, char* stack) {
  const int64_t level_bytes = reducer.bytes_for(cols);
  char* top = stack;
  int64_t row = begin;
  for (int64_t run = 0; run == 0 || row < end; ++run, row += kRunRows, top += level_bytes) {
    reducer.reduce(matrix, row, col, std::min(kRunRows, end - row), cols,
                   matrix.first_index + row * matrix.fold, top);
    const bool last = row + kRunRows >= end;
    for (int64_t bits = run; last ? top != stack : bits % 2 == 1; bits /= 2, top -= level_bytes) {
      reducer.merge(top - level_bytes, top, cols);
    }
  }
}

// Calls deliver(states, col, cols) once for each range of finished columns, on any thread.
template <class Deliver>
void reduce_columns(const Reducer& reducer, const ReduceTile& matrix, int state_bytes,
                    const Deliver& deliver) {
  const Split split = split_for(reducer, matrix, state_bytes);
  Scratch scratch(split.scratch_bytes());
  char* partials = scratch.data() + split.workers * split.stack_bytes;
  const int64_t part_rows = split.part_runs * kRunRows;
  parallel_for(
      split.workers, split.parts * split.strips, [&](int worker, int64_t task, int64_t end) {
        char* stack = scratch.data() + worker * split.stack_bytes;
        for (; task < end; ++task) {
          const int64_t part = split.parts > 1 ? task / split.strips : 0;
          const int64_t col = (task - part * split.strips) * split.strip_cols;
          const int64_t cols = std::min(split.strip_cols, matrix.cols - col);
          reduce_strip(reducer, matrix, part * part_rows,
                       std::min((part + 1) * part_rows, matrix.rows), col, cols, stack);
          if (split.parts == 1) {
            deliver(stack, col, cols);
          } else {
            std::memcpy(partials + part * reducer.bytes_for(matrix.cols) + reducer.bytes_for(col),
                        stack, reducer.bytes_for(cols));
          }
        }
      });
  if (split.parts > 1) {
    reducer.merge_parts(partials, split.parts, matrix.cols);
    deliver(partials, 0, matrix.cols);
  }
}

// Reads several rows of a narrow packed matrix as one row of whole blocks.
void reduce_folded(const Reducer& reducer, int state_bytes) {
  const ReduceTile matrix = reducer.matrix();
  const int64_t cols = matrix.cols;
  const int64_t whole_blocks = kLanes / std::gcd(cols, int64_t{kLanes});
  const int64_t fold = round_up(ceil_div(tuning::kFoldCols, cols), whole_blocks);
  ReduceTile folded = matrix;
  folded.rows = matrix.rows / fold;
  folded.cols = folded.inputs[0].ld = folded.inputs[1].ld = cols * fold;
  folded.fold = static_cast<int>(fold);
  int row_in_fold[tuning::kFoldCols * kLanes];
  for (int row = 0; row < fold; ++row) std::fill_n(row_in_fold + row * cols, cols, row);
  folded.row_in_fold = row_in_fold;

  // One part for each row in a fold, and one for the rows that are left over, with room
  // for its stack: they make at most four runs.
  const int64_t part_bytes = reducer.bytes_for(cols);
  Scratch parts((fold + 3) * part_bytes);
  reduce_columns(reducer, folded, state_bytes,
                 [&](const char* states, int64_t first, int64_t count) {
                   for (int64_t i = 0; i < count; ++i) {
                     const int64_t part = row_in_fold[first + i];
                     reducer.place_state(parts.data() + part * part_bytes, first + i - part * cols,
                                         cols, states, i);
                   }
                 });
  const int64_t done = folded.rows * fold;
  reduce_strip(reducer, matrix, done, matrix.rows, 0, cols, parts.data() + fold * part_bytes);
  reducer.merge_parts(parts.data(), fold + 1, cols);
  reducer.save(parts.data(), 0, cols);
}

}  // namespace

void drive_column_reduce(const detail::ReduceLayout& layout, const ReduceKernels& kernels) {
  const Reducer reducer(layout, kernels, layout.rows);
  if (layout.rows <= kRunRows && reducer.bytes_for(layout.cols) <= tuning::kUnplannedStateBytes) {
    alignas(64) char states[tuning::kUnplannedStateBytes];
    reducer.reduce(reducer.matrix(), 0, 0, layout.rows, layout.cols, 0, states);
    return reducer.save(states, 0, layout.cols);
  }
  if (layout.cols < tuning::kFoldCols / 2 && layout.rows * layout.cols >= tuning::kFoldElements &&
      layout.packed()) {
    return reduce_folded(reducer, kernels.state_bytes);
  }
  reduce_columns(
      reducer, reducer.matrix(), kernels.state_bytes,
      [&](const char* states, int64_t col, int64_t cols) { reducer.save(states, col, cols); });
}

}  // namespace hl::cpu
