// Aggregates over runs of rows, whose lengths only the device knows. Long runs first have their
// whole chunks of 32 rows reduced, then chunks of 32 of those, and so on. So no item has much to
// do, sums err like pairwise ones, and the order depends on neither the device nor the threads.
#pragma once

#include "hl/ops/aggregate.h"
#include "hl/ops/aggregation.h"
#include "hl/ops/span_steps.h"

namespace hl::detail {

inline constexpr int kLogChunk = 5;
inline constexpr int64_t kChunk = 1 << kLogChunk;
inline constexpr int64_t kLongRun = 2 * kChunk;

/// Rows `begin` to before `end` give row `target` of the output, unless that is -1.
struct Run {
  int64_t begin;
  int64_t end;
  int64_t target;
};

/// Ranges of rows, or the rows that have one key.
struct Runs {
  int64_t rows;
  Ranges ranges;
  // For ranges that may overlap, else null: the rows from the first long one's begin to the end of
  // them all, and the last one's end.
  const int* long_reach;
  const uint64_t* keys;   // Sorted. Null for ranges.
  const uint32_t* order;  // The row that each key came from.
  uint64_t skipped_key;

  /// With keys, an item is a place among them, and the first with each key has the run.
  HL_HOST_DEVICE HL_INLINE Run of_item(int64_t item) const {
    if (keys == nullptr) {
      const Range range = ranges[item];
      return {range.begin, range.end, item};
    }
    const uint64_t key = keys[item];
    if (key == skipped_key || (item > 0 && keys[item - 1] == key)) return {0, 0, -1};
    int64_t last = item;
    int64_t step = 1;
    for (; last + step < rows && keys[last + step] == key; step *= 2) last += step;
    while ((step /= 2) > 0) last += last + step < rows && keys[last + step] == key ? step : 0;
    return {item, last + 1, static_cast<int64_t>(key)};
  }

  HL_HOST_DEVICE HL_INLINE bool one_may_hold(int64_t begin, int64_t end) const {
    if (keys != nullptr) return keys[begin] == keys[end - 1] && keys[begin] != skipped_key;
    if (long_reach != nullptr) return rows - begin <= long_reach[0] && end <= long_reach[1];
    const int place = ranges.place_of(begin);
    return place >= 0 && ranges.ends[place] >= end;
  }

  /// The chunks of the levels from 1 to before `level`.
  HL_HOST_DEVICE HL_INLINE int64_t chunks_before(int level) const {
    int64_t count = 0;
    for (int lower = 1; lower < level; ++lower) count += rows >> (lower * kLogChunk);
    return count;
  }
};

enum class RunResult { sum, added_sum, mean, max, argmax };

struct RunOperands {
  hl_view out;
  hl_view x;
  Runs runs;
  RunResult result;
  double alpha;  // The factor of an added sum.
  int64_t cols;
  void* chunks;  // A row of states for each chunk, level after level.
  int level;     // Above 0, an item is a chunk of that level.
};

template <class Agg>
struct RunReduction : RunOperands {
  template <class Real, class Spans>
  HL_HOST_DEVICE HL_INLINE void run(int64_t item, const Spans& spans) const {
    const int shift = level * kLogChunk;
    if (level > 0 && !runs.one_may_hold(item << shift, (item + 1) << shift)) return;
    const Run whole =
        level > 0 ? Run{item * kChunk, (item + 1) * kChunk, item} : runs.of_item(item);
    if (whole.target < 0) return;
    spans.each([&](auto span) {
      Reducer<Real, decltype(span)> reducer{*this, span};
      reducer.add(level > 0 ? level - 1 : 0, whole.begin, whole.end);
      level > 0 ? reducer.save_chunk(item) : reducer.save(whole);
    });
  }

 private:
  template <class Real, class Span>
  struct Reducer {
    using Steps = Aggregation<Agg, Real>;
    using State = typename Steps::State;

    HL_HOST_DEVICE HL_INLINE Reducer(const RunOperands& job, const Span& span)
        : job(job), span(span) {
      for (State& state : states.at) state = Steps{}.init();
    }

    // Adds the ragged ends at each level, and leaves the middle to the next.
    HL_HOST_DEVICE HL_INLINE void add(int from_level, int64_t begin, int64_t end) {
      for (int at = from_level; begin < end; ++at) {
        const bool is_long = end - begin >= kLongRun;
        const int64_t head_end = is_long ? (begin + kChunk - 1) & -kChunk : end;
        const int64_t tail = is_long ? end & -kChunk : end;
        for (int side = 0; side < (is_long ? 2 : 1); ++side) {
          const int64_t first = side == 0 ? begin : tail;
          const int64_t last = side == 0 ? head_end : end;
          at == 0 ? add_rows(static_cast<int>(first), static_cast<int>(last))
                  : add_chunks(at, first, last);
        }
        begin = head_end >> kLogChunk;
        end = tail >> kLogChunk;
      }
    }

    HL_HOST_DEVICE HL_INLINE void add_rows(int begin, int end) {
      with_stored_type<Real>(job.x, [&](auto stored) {
        const auto load = [&](int row) {
          const uint32_t* order = job.runs.order;
          return span.template load<decltype(stored)>(job.x, order != nullptr ? order[row] : row);
        };
        Span::for_each_row(begin, end, load, [&](int row, const auto& values) {
          for (int lane = 0; lane < Span::kWidth; ++lane) {
            states.at[lane] = Steps{}.add_value(states.at[lane], row, values.at[lane]);
          }
        });
      });
    }

    HL_HOST_DEVICE HL_INLINE State* chunk_at(int at, int64_t chunk) const {
      return static_cast<State*>(job.chunks) + (job.runs.chunks_before(at) + chunk) * job.cols +
             span.col;
    }

    HL_HOST_DEVICE HL_INLINE void add_chunks(int at, int64_t begin, int64_t end) {
      const State* first = chunk_at(at, begin);
      const auto load = [&](int chunk) {
        values_t<Span, State> loaded;
        for (int lane = 0; lane < Span::kWidth; ++lane) {
          loaded.at[lane] = first[chunk * job.cols + (lane < span.count ? lane * span.gap : 0)];
        }
        return loaded;
      };
      Span::for_each_row(0, static_cast<int>(end - begin), load,
                         [&](int /*chunk*/, const auto& other) {
                           for (int lane = 0; lane < Span::kWidth; ++lane) {
                             states.at[lane] = Steps{}.merge(states.at[lane], other.at[lane]);
                           }
                         });
    }

    HL_HOST_DEVICE HL_INLINE void save_chunk(int64_t chunk) const {
      State* saved = chunk_at(job.level, chunk);
      for (int lane = 0; lane < Span::kWidth; ++lane) {
        if (lane < span.count) saved[lane * span.gap] = states.at[lane];
      }
    }

    HL_HOST_DEVICE HL_INLINE void save(const Run& whole) const {
      if constexpr (kGivesIndex<Agg>) {
        values_t<Span, int> rows;
        for (int lane = 0; lane < Span::kWidth; ++lane)
          rows.at[lane] = Agg{}.finish(states.at[lane]);
        span.template store<int>(job.out, whole.target, rows);
      } else {
        values_t<Span, Real> results;
        assign(results, states);
        if (job.result == RunResult::added_sum) {
          load_span<Real>(results, span, job.out, whole.target);
          for (int lane = 0; lane < Span::kWidth; ++lane) {
            results.at[lane] += static_cast<Real>(job.alpha) * states.at[lane];
          }
        } else if (job.result == RunResult::mean) {
          for (Real& sum : results.at) sum /= static_cast<Real>(whole.end - whole.begin);
        }
        store_span<Real>(span, job.out, whole.target, [&](int lane) { return results.at[lane]; });
      }
    }

    const RunOperands& job;
    const Span span;
    values_t<Span, State> states;
  };
};

/// The same, with the rows and the columns of `out` and x exchanged.
struct ColumnRunSum : RunReduction<aggregate::sum> {};

}  // namespace hl::detail
