// Reduces a whole matrix to one result with the row kernel. The matrix is cut into tasks of a fixed
// size, whatever the thread count, so that the order of additions depends on the shape alone.

#include <algorithm>
#include <cstring>

#include "hl/cpu/reducer.h"
#include "hl/cpu/workers.h"
#include "hl/ops/reduction.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

using detail::ceil_div;

class WholeReducer {
 public:
  WholeReducer(const detail::ReduceLayout& layout, const ReduceKernels& kernels)
      : reducer_(layout, kernels, layout.rows * layout.cols),
        matrix_(reducer_.matrix()),
        task_cols_(std::min(layout.cols, tuning::kRowChunkCols)),
        task_rows_(std::min(tuning::kRowChunkCols / task_cols_, tuning::kWholeTaskRows)),
        chunks_(ceil_div(layout.cols, task_cols_)) {
    // A larger matrix has no aggregate that reads the index.
    indexed_ = layout.rows * layout.cols <= INT32_MAX;
    matrix_.index_step = indexed_ ? layout.cols : 0;
    reducer_.reduce(matrix_, 0, 0, kLanes, 0, 0, identities_);
  }

  void run() const {
    const int64_t tasks = ceil_div(matrix_.rows, task_rows_) * chunks_;
    Scratch partials(reducer_.bytes_for(tasks));
    parallel_for(workers_for(reducer_.input_bytes()), tasks,
                 [&](int /*worker*/, int64_t begin, int64_t end) {
                   Scratch states(reducer_.bytes_for(task_rows_));
                   for (int64_t task = begin; task < end; ++task) {
                     run_task(task, states.data());
                     reducer_.copy_state(partials.data(), task, states.data(), 0);
                   }
                 });
    fold(partials.data(), tasks);
    reducer_.save(partials.data(), 0, 1);
  }

 private:
  void run_task(int64_t task, char* states) const {
    const int64_t row = task / chunks_ * task_rows_;
    const int64_t col = task % chunks_ * task_cols_;
    const int64_t rows = std::min(task_rows_, matrix_.rows - row);
    reducer_.reduce(matrix_, row, col, rows, std::min(task_cols_, matrix_.cols - col),
                    indexed_ ? row * matrix_.cols + col : 0, states);
    if (rows > 1) fold(states, rows);
  }

  // Merges `count` states into the first, as a balanced tree.
  void fold(char* states, int64_t count) const {
    for (int64_t spare = count; spare % kLanes != 0; ++spare) {
      reducer_.copy_state(states, spare, identities_, 0);
    }
    for (int64_t blocks = ceil_div(count, kLanes); blocks > 1; blocks -= blocks / 2) {
      reducer_.merge(states, states + reducer_.bytes_for((blocks - blocks / 2) * kLanes),
                     blocks / 2 * kLanes);
    }
    alignas(64) char partners[sizeof(identities_)];
    std::memcpy(partners, identities_, reducer_.bytes_for(kLanes));
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane)
        reducer_.copy_state(partners, lane, states, half + lane);
      reducer_.merge(states, partners, kLanes);
    }
  }

  Reducer reducer_;
  ReduceTile matrix_;
  int64_t task_cols_;
  int64_t task_rows_;
  int64_t chunks_;
  bool indexed_;
  alignas(64) char identities_[kLanes * detail::kMaxStateBytes];
};

}  // namespace

void drive_whole_reduce(const detail::ReduceLayout& layout, const ReduceKernels& kernels) {
  WholeReducer(layout, kernels).run();
}

}  // namespace hl::cpu
