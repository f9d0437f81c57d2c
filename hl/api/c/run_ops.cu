// The ops on runs of rows or columns: scatters, ranges and segments.

#include "hl/api/c/runs.h"

namespace hl::api {

using detail::Axis;
using detail::RunResult;

void reduce_runs(const OpCall& call, const hl_view& out, const hl_view& x, const detail::Runs& runs,
                 int64_t items, RunResult result, double alpha, Axis along) {
  const int64_t cols = along == Axis::row ? x.cols : x.rows;
  if (items == 0 || cols == 0) return;
  int levels = 0;
  while (runs.rows >> (levels * detail::kLogChunk) >= detail::kLongRun) ++levels;
  const int state_bytes =
      detail::size_of(detail::compute_dtype(x.dtype)) * (result == RunResult::argmax ? 2 : 1);
  const detail::Temporary chunks(call.function, call.context,
                                 runs.chunks_before(levels + 1) * cols * state_bytes);

  const auto run_level = [&](int level, int64_t count) {
    const detail::RunOperands operands{out, x, runs, result, alpha, cols, chunks.data(), level};
    detail::SpanJob job{
        call.function, count, cols, {x, out}, detail::RunReduction<aggregate::sum>{operands}};
    if (result == RunResult::max) job.step = detail::RunReduction<aggregate::max>{operands};
    if (result == RunResult::argmax) job.step = detail::RunReduction<aggregate::argmax>{operands};
    if (along == Axis::column) job.step = detail::ColumnRunSum{{operands}};
    run_on_device(call, job);
  };
  for (int level = 1; level <= levels; ++level)
    run_level(level, runs.rows >> (level * detail::kLogChunk));
  run_level(0, items);
}

namespace {

enum { kOut, kX, kList };

constexpr const char* kBadStart =
    "starts holds a value that is below the one before it, or outside the rows";

// No index reaches past these.
int64_t reachable(int64_t rows) { return std::min<int64_t>(rows, INT32_MAX); }

struct RowTarget {
  detail::Indices indices;

  HL_HOST_DEVICE int64_t operator()(int64_t row) const { return indices[row]; }
};

void scatter_add_rows(OpCall& call, double alpha) {
  const hl_view& out = *call.views[kOut];
  const hl_view& x = *call.views[kX];
  check_sum_types(call, kX);
  check_shape(call.function, call.arguments[kX], x.rows, out.cols);
  const detail::IntList list = list_at(call, kList, x.rows);
  call.further_bytes = 2 * call.arguments[kX].bytes() - call.arguments[kOut].bytes();
  if (call.arguments[kX].empty()) return;
  const BadValues bad(call, "indices holds a value that is neither a row of out nor -1");
  scatter_add(call, out, x, alpha, RowTarget{bad.indices(list, -1, out.rows)});
  bad.finish();
}

HL_HOST_DEVICE void keep_most(int* most, int value) {
#ifdef __CUDA_ARCH__
  if (value > *most) atomicMax(most, value);
#else
  int seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (value > seen && !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

// Reads each range, which reports a bad one.
struct FindLongRuns {
  detail::Ranges ranges;
  int* reach;  // As Runs::long_reach, or null.

  HL_HOST_DEVICE void operator()(int64_t place) const {
    const detail::Range range = ranges[place];
    if (reach == nullptr || range.end - range.begin < detail::kLongRun) return;
    keep_most(reach, static_cast<int>(ranges.limit - range.begin));
    keep_most(reach + 1, range.end);
  }
};

void sum_ranges(const OpCall& call, Axis along) {
  const hl_view& out = *call.views[kOut];
  const hl_view& x = *call.views[kX];
  const bool of_rows = along == Axis::row;
  check_sum_types(call, kX);
  check_shape(call.function, call.arguments[kX], of_rows ? x.rows : out.rows,
              of_rows ? out.cols : x.cols);
  const Pairs pairs = pairs_at(call, kList, of_rows ? out.rows : out.cols);
  if (call.arguments[kOut].empty()) return;

  const BadValues bad(call, "ranges holds a value that is outside x, or an end before its start");
  const int64_t length = reachable(of_rows ? x.rows : x.cols);
  const detail::Ranges ranges = bad.ranges(pairs, length);
  const detail::Temporary memory(call.function, call.context,
                                 length >= detail::kLongRun ? 2 * sizeof(int) : 0);
  auto* long_reach = reinterpret_cast<int*>(memory.data());
  if (long_reach != nullptr) {
    detail::check(hl_fill(&call.context, {long_reach, 1, 2, 2, HL_I32}, 0));
    run_for_each_index(call, ranges.ends.size, FindLongRuns{ranges, long_reach});
  }
  reduce_runs(call, out, x, {length, ranges, long_reach, nullptr, nullptr, 0}, ranges.ends.size,
              RunResult::sum, 1, along);
  bad.finish();
}

// `each_row` is the view that has a row for each of the segments' rows.
detail::Runs check_segments(const OpCall& call, const BadValues& bad, int each_row,
                            int each_segment) {
  const hl_view& rows = *call.views[each_row];
  const hl_view& segments = *call.views[each_segment];
  check_shape(call.function, call.arguments[each_row], rows.rows, segments.cols);
  if (segments.rows >= INT32_MAX) fail_side_too_long(call.function, call.arguments[each_segment]);
  const detail::IntList starts = list_at(call, call.count - 1, segments.rows + 1);
  return {reachable(rows.rows), bad.ranges(starts, rows.rows), nullptr, nullptr, nullptr, 0};
}

void reduce_segments(const OpCall& call, RunResult result) {
  check_sum_types(call, kX);
  const BadValues bad(call, kBadStart);
  const detail::Runs runs = check_segments(call, bad, kX, kOut);
  reduce_runs(call, *call.views[kOut], *call.views[kX], runs, runs.ranges.ends.size, result);
  bad.finish();
}

// The views are dx, dy, for a maximum x, and the starts.
void spread_segments(const OpCall& call, RunResult result) {
  const bool of_max = result == RunResult::max;
  const hl_view& dx = *call.views[0];
  const hl_view& dy = *call.views[1];
  call.check_dtype_or_float(call.floating_dtype({0, of_max ? 2 : 0}), 1);
  if (of_max) check_shape(call.function, call.arguments[2], dx.rows, dx.cols);
  const BadValues bad(call, kBadStart);
  const detail::Runs runs = check_segments(call, bad, 0, 1);
  if (dx.cols == 0) return;

  const detail::Temporary memory(call.function, call.context,
                                 of_max ? dy.rows * dy.cols * sizeof(int) : 0);
  const hl_view winners{memory.data(), dy.rows, dy.cols, dy.cols, HL_I32};
  if (of_max) {
    reduce_runs(call, winners, *call.views[2], runs, dy.rows, RunResult::argmax);
  } else if (dy.rows > 0) {
    run_for_each_index(call, dy.rows, FindLongRuns{runs.ranges, nullptr});
  }
  if (dx.rows > 0) {
    const int64_t rows_an_item = std::clamp<int64_t>(dx.rows * dx.cols >> 20, 1, 16);
    run_on_device(
        call, detail::SpanJob{call.function,
                              detail::ceil_div(dx.rows, rows_an_item),
                              dx.cols,
                              {dx, dy},
                              detail::SpreadSegments{dx, dy, runs.ranges, result == RunResult::mean,
                                                     winners, rows_an_item}});
  }
  bad.finish();
}

}  // namespace
}  // namespace hl::api

HL_RUN_OPS(HL_DEFINE_OP)
