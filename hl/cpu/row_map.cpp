// Shares out a call that reduces each row and then maps it:
//   whole   rows that fit the cache, a range for each thread; the shortest are turned;
//   pieces  longer ones, whose pieces are reduced, merged, and then read again to be mapped.
// The order of additions depends on the shape alone.

#include "hl/cpu/row_map.h"

#include "hl/cpu/row_map_tiles.h"
#include "hl/cpu/workers.h"

namespace hl::cpu {
namespace {

using detail::ceil_div;
using detail::RowMapLayout;
using detail::RowUse;

// Calls merge(into, from) on pairs of `count` items, until the first has them all.
template <class Merge>
void merge_in_pairs(int64_t count, Merge merge) {
  for (int64_t distance = 1; distance < count; distance *= 2) {
    for (int64_t i = 0; i + distance < count; i += 2 * distance) merge(i, i + distance);
  }
}

void store_sums(const RowMapLayout& layout, const char* totals, int64_t col, int64_t cols) {
  for (int i = 0; i < layout.count; ++i) {
    if (layout.uses[i] != RowUse::column_sums) continue;
    narrow(totals, layout, i, {0, col, 1, cols});
    totals += cols * layout.compute_size();
  }
}

template <class Sum>
void add_to(char* into, const char* from, int64_t count) {
  auto* sums = reinterpret_cast<Sum*>(into);
  const auto* terms = reinterpret_cast<const Sum*>(from);
  HL_SIMD_LOOP
  for (int64_t i = 0; i < count; ++i) sums[i] += terms[i];
}

void map_whole_rows(const RowMapJob& job, int workers) {
  const RowMapLayout& layout = job.layout;
  const auto rows_of = [&](int64_t first, int64_t end) {
    return Region{first, 0, std::min(end, layout.rows) - first, layout.cols};
  };
  if (job.sums == 0) {
    parallel_for(workers, ceil_div(layout.rows, job.tile_rows),
                 [&](int /*worker*/, int64_t begin, int64_t end) {
                   RowMapTiles(job).run_rows(rows_of(begin * job.tile_rows, end * job.tile_rows),
                                             nullptr, nullptr);
                 });
    return;
  }
  const int64_t most_rows =
      tuning::kMostSumTaskRuns * tuning::kColumnRunRows * (job.turned ? kLanes : 1);
  const int64_t task_rows = detail::round_up(
      std::clamp(ceil_div(layout.rows, tuning::kSumTasks), tuning::kLeastSumTaskRows, most_rows),
      job.tile_rows);
  const int64_t tasks = ceil_div(layout.rows, task_rows);
  const int64_t task_bytes = detail::round_up(job.sums * layout.cols * layout.compute_size(), 64);
  Scratch totals(tasks * task_bytes);
  const auto totals_of = [&](int64_t task) { return totals.data() + task * task_bytes; };
  parallel_for(workers, tasks, [&](int /*worker*/, int64_t begin, int64_t end) {
    RowMapTiles tiles(job);
    for (int64_t task = begin; task < end; ++task) {
      tiles.run_rows(rows_of(task * task_rows, (task + 1) * task_rows), nullptr, totals_of(task));
    }
  });
  const auto add = layout.dtype == HL_F64 ? add_to<double> : add_to<float>;
  merge_in_pairs(tasks, [&](int64_t into, int64_t from) {
    add(totals_of(into), totals_of(from), job.sums * layout.cols);
  });
  store_sums(layout, totals.data(), 0, layout.cols);
}

// The last piece of a row also takes the columns that are left over.
void map_pieces(const RowMapJob& job, int workers, int64_t first_row, int64_t rows) {
  const RowMapLayout& layout = job.layout;
  const int64_t pieces = layout.cols / tuning::kPieceCols;
  const auto region_of = [&](int64_t row, int64_t piece) {
    const int64_t col = piece * tuning::kPieceCols;
    return Region{first_row + row, col, 1,
                  piece == pieces - 1 ? layout.cols - col : tuning::kPieceCols};
  };
  Scratch summaries(pieces * rows * job.kernels.summary_bytes);
  const auto summary_of = [&](int64_t row, int64_t piece) {
    return summaries.data() + (piece * rows + row) * job.kernels.summary_bytes;
  };
  parallel_for(workers, rows * pieces, [&](int /*worker*/, int64_t begin, int64_t end) {
    RowMapTiles tiles(job);
    for (int64_t i = begin; i < end; ++i) {
      tiles.run(RowPass::to_summaries, region_of(i / pieces, i % pieces),
                region_of((i + 1) / pieces, (i + 1) % pieces), summary_of(i / pieces, i % pieces));
    }
  });
  for (int64_t row = 0; row < rows; ++row) {
    merge_in_pairs(pieces, [&](int64_t into, int64_t from) {
      job.kernels.merge(job.kernels.program, summary_of(row, into), summary_of(row, from));
    });
  }
  // Piece by piece, so that a broadcast row is read once and column sums stay in the cache.
  const bool every_element = job.sums > 0 || layout.how_many(RowUse::output) > 0;
  parallel_for(workers, every_element ? pieces : 1,
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 RowMapTiles tiles(job);
                 Scratch totals(job.sums * job.tile_cols * layout.compute_size());
                 for (int64_t piece = begin; piece < end; ++piece) {
                   Region region = region_of(0, piece);
                   region.rows = rows;
                   tiles.run_rows(region, summary_of(0, 0), totals.data());
                   store_sums(layout, totals.data(), region.col, region.cols);
                 }
               });
}

// Short rows must be whole blocks, or they would leave lines part streamed and part stored.
bool can_stream(const RowMapLayout& layout) {
  const detail::ApplyOperand& out = layout.operands[0];
  const auto in_place = [&](const detail::ApplyOperand& other) { return other.data == out.data; };
  const bool whole_blocks = layout.cols % kLanes == 0 && out.row_step == layout.cols &&
                            reinterpret_cast<uintptr_t>(out.data) % 16 == 0;
  return layout.uses[0] == RowUse::output && out.element_size != 2 &&
         (layout.cols >= tuning::kPeelCols || whole_blocks) &&
         std::none_of(layout.operands + 1, layout.operands + layout.count, in_place);
}

}  // namespace

void drive_row_map(const RowMapLayout& layout, const RowMapKernels& kernels) {
  int64_t row_bytes = 0;
  bool broadcasts_row = false;
  for (int i = 0; i < layout.count; ++i) {
    if (!is_per_element(layout.uses[i])) continue;
    const bool broadcast = layout.operands[i].row_step == 0 && layout.rows > 1;
    if (!broadcast) row_bytes += layout.cols * layout.element_size();
    broadcasts_row = broadcasts_row || broadcast;
  }
  const int workers = workers_for(layout.rows * row_bytes);
  const bool turned = layout.cols < (layout.rows < kLanes ? kLanes : tuning::kTurnedCols);
  RowMapJob job{layout,
                kernels,
                turned,
                !turned && outgrows_cache(layout.rows * row_bytes) && can_stream(layout),
                1,
                2 * tuning::kPieceCols,
                layout.how_many(RowUse::column_sums)};
  if (layout.cols <=
      (layout.rows < tuning::kFewRows ? tuning::kFewRowsWholeCols : tuning::kWholeCols)) {
    const int64_t line_rows = turned ? kLanes : 1;
    const int64_t lines =
        std::clamp<int64_t>(tuning::kMapTileElements / (line_rows * layout.cols), 1, kLanes);
    job.tile_rows = std::min(lines * line_rows, layout.rows);
    job.tile_cols = layout.cols;
    return map_whole_rows(job, workers);
  }
  const int64_t together =
      job.sums > 0 || broadcasts_row ? layout.rows : ceil_div(tuning::kRereadBytes, row_bytes);
  for (int64_t row = 0; row < layout.rows; row += together) {
    map_pieces(job, workers, row, std::min(together, layout.rows - row));
  }
}

void zero_outputs(Engine /*device*/, const RowMapLayout& layout) {
  for (int i = 0; i < layout.count; ++i) {
    const detail::ApplyOperand& operand = layout.operands[i];
    if (layout.uses[i] == RowUse::column_sums) {
      std::fill_n(operand.data, layout.cols * operand.element_size, 0);
    }
    for (int64_t row = 0; row < layout.rows && layout.uses[i] == RowUse::row_output; ++row) {
      std::fill_n(operand.at(row, 0), operand.element_size, 0);
    }
  }
}

}  // namespace hl::cpu
