// Shares rows among threads. Long rows are cut into chunks of a fixed length, whatever the thread
// count, so that the order of additions depends on the shape alone.

#include <algorithm>

#include "hl/cpu/reducer.h"
#include "hl/cpu/workers.h"
#include "hl/ops/reduction.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

void reduce_whole_rows(const Reducer& reducer, int workers) {
  constexpr int64_t kBatchRows = 128;
  const ReduceTile matrix = reducer.matrix();
  parallel_for(workers, matrix.rows, [&](int /*worker*/, int64_t begin, int64_t end) {
    alignas(64) char states[kBatchRows * detail::kMaxStateBytes];
    for (int64_t row = begin; row < end; row += kBatchRows) {
      const int64_t rows = std::min(kBatchRows, end - row);
      reducer.reduce(matrix, row, 0, rows, matrix.cols, 0, states);
      reducer.save(states, row, rows);
    }
  });
}

void reduce_chunks(const Reducer& reducer, int workers) {
  const ReduceTile matrix = reducer.matrix();
  const int64_t chunks = detail::ceil_div(matrix.cols, tuning::kRowChunkCols);
  const int64_t part_bytes = reducer.bytes_for(matrix.rows);
  Scratch partials(chunks * part_bytes);
  parallel_for(workers, matrix.rows * chunks, [&](int /*worker*/, int64_t begin, int64_t end) {
    alignas(64) char states[kLanes * detail::kMaxStateBytes];
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / chunks;
      const int64_t chunk = task % chunks;
      const int64_t col = chunk * tuning::kRowChunkCols;
      reducer.reduce(matrix, row, col, 1, std::min(tuning::kRowChunkCols, matrix.cols - col), col,
                     states);
      reducer.place_state(partials.data() + chunk * part_bytes, row, matrix.rows, states, 0);
    }
  });
  reducer.merge_parts(partials.data(), chunks, matrix.rows);
  reducer.save(partials.data(), 0, matrix.rows);
}

}  // namespace

void drive_row_reduce(const detail::ReduceLayout& layout, const ReduceKernels& kernels) {
  const Reducer reducer(layout, kernels, layout.cols);
  const int workers = workers_for(reducer.input_bytes());
  if (layout.cols <= tuning::kRowChunkCols) {
    reduce_whole_rows(reducer, workers);
  } else {
    reduce_chunks(reducer, workers);
  }
}

}  // namespace hl::cpu
