// Runs a step of span_steps.h on blocks of 16 lanes.

#include "hl/cpu/dispatch.h"
#include "hl/cpu/row_fetcher.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/ops/span_job.h"

namespace hl::cpu {
namespace {

using detail::element_of;

struct Adjacent {
  static constexpr int gap = 1;

  template <class Load, class Use>
  static HL_INLINE void for_each_row(int begin, int end, Load load, Use use) {
    for (int row = begin; row < end; ++row) use(row, load(row));
  }
};

template <class Set>
struct Across : Adjacent {
  static constexpr int kWidth = kLanes;
  template <class T>
  using Of = Lanes<T>;

  int64_t col;
  int count;

  template <class T>
  HL_INLINE Of<compute_t<T>> load(const hl_view& view, int64_t row) const {
    Of<compute_t<T>> values;
    const T* from = &element_of<T>(view, row, col);
    count == kWidth ? cpu::load<Set>(from, values) : load_first<Set>(from, count, values);
    return values;
  }

  template <class T>
  HL_INLINE void store(const hl_view& view, int64_t row, const Of<compute_t<T>>& values) const {
    T* to = &element_of<T>(view, row, col);
    if (count == kWidth) return cpu::store<Set>(values, to);
    Lanes<T> stored;
    cpu::store<Set>(values, stored.at);
    // In pieces of fixed sizes, which need no loop.
    const T* from = stored.at;
#pragma GCC unroll 4
    for (int piece = kWidth / 2; piece > 0; piece /= 2) {
      if ((count & piece) == 0) continue;
      std::memcpy(std::exchange(to, to + piece), std::exchange(from, from + piece),
                  piece * sizeof(T));
    }
  }
};

// Several whole blocks, which share what a step does for each span.
template <class Set>
struct Wide : Adjacent {
  static constexpr int kBlocks = 4;
  static constexpr int kWidth = kBlocks * kLanes;
  static constexpr int count = kWidth;
  template <class T>
  struct alignas(Lanes<T>) Of {
    T at[kWidth];
  };

  int64_t col;

  template <class T>
  HL_INLINE Of<compute_t<T>> load(const hl_view& view, int64_t row) const {
    Of<compute_t<T>> values;
    for (int first = 0; first < kWidth; first += kLanes) {
      Lanes<compute_t<T>> block;
      cpu::load<Set>(&element_of<T>(view, row, col + first), block);
      Set::copy(values.at + first, block.at, sizeof(block));
    }
    return values;
  }

  template <class T>
  HL_INLINE void store(const hl_view& view, int64_t row, const Of<compute_t<T>>& values) const {
    for (int first = 0; first < kWidth; first += kLanes) {
      Lanes<compute_t<T>> block;
      Set::copy(block.at, values.at + first, sizeof(block));
      cpu::store<Set>(block, &element_of<T>(view, row, col + first));
    }
  }
};

// If it is Turned, its column is a row of the matrix.
template <bool Turned>
struct Single : Adjacent {
  static constexpr int kWidth = 1;
  template <class T>
  struct Of {
    T at[1];
  };

  int64_t col;
  int count;

  template <class T>
  HL_INLINE T& at(const hl_view& view, int64_t row) const {
    return Turned ? element_of<T>(view, col, row) : element_of<T>(view, row, col);
  }

  template <class T>
  HL_INLINE Of<compute_t<T>> load(const hl_view& view, int64_t row) const {
    return {{at<T>(view, row)}};
  }

  template <class T>
  HL_INLINE void store(const hl_view& view, int64_t row, const Of<compute_t<T>>& values) const {
    at<T>(view, row) = values.at[0];
  }
};

template <class Span, class WideSpan>
struct Spans {
  int64_t begin;
  int64_t end;

  template <class Body>
  HL_INLINE void each(Body body) const {
    int64_t col = begin;
    if constexpr (!std::is_void_v<WideSpan>) {
      for (; col + WideSpan::kWidth <= end; col += WideSpan::kWidth) body(WideSpan{{}, col});
    }
    for (; col < end; col += Span::kWidth) {
      body(Span{{}, col, static_cast<int>(std::min<int64_t>(end - col, Span::kWidth))});
    }
  }
};

// These give a function that prefetches for an item further on.
auto fetcher_for(const detail::GatherAdd& step) {
  return [list = step.indices.list, x = RowFetcher(step.x)](int64_t item) {
    if (item + x.ahead() < list.size) x.fetch(list[item + x.ahead()]);
  };
}

auto fetcher_for(const detail::RunReduction<aggregate::sum>& step) {
  const int64_t end = step.level == 0 && step.runs.keys != nullptr ? step.runs.rows : 0;
  return
      [end, &runs = step.runs, x = RowFetcher(step.x), out = RowFetcher(step.out)](int64_t item) {
        const int64_t later = item + x.ahead();
        // The rows in the middle of a long run have been added already.
        if (later >= end ||
            (later >= detail::kLongRun && runs.keys[later - detail::kLongRun] == runs.keys[later]))
          return;
        x.fetch(runs.order[later]);
        out.fetch(runs.keys[later]);
      };
}

template <class Step>
auto fetcher_for(const Step& /*step*/) {
  return [](int64_t /*item*/) {};
}

// Tasks go down the items of one strip of columns, and then on to the next strip.
struct Tasks {
  int64_t begin;
  int64_t end;
  int64_t items;
  int64_t cols;
  int64_t strip_cols;
};

template <class Real, class Step, class Span, class WideSpan = void>
HL_INLINE void run_tasks(const void* erased, const Tasks& tasks) {
  const Step step = *static_cast<const Step*>(erased);
  const auto fetch_ahead = fetcher_for(step);
  int64_t item = tasks.begin % tasks.items;
  int64_t col = tasks.begin / tasks.items * tasks.strip_cols;
  for (int64_t task = tasks.begin; task < tasks.end; ++task) {
    if (col == 0) fetch_ahead(item);
    step.template run<Real>(
        item, Spans<Span, WideSpan>{col, std::min(col + tasks.strip_cols, tasks.cols)});
    if (++item < tasks.items) continue;
    item = 0;
    col += tasks.strip_cols;
  }
}

template <class Real, class Step>
struct AcrossKernel {
  template <class Set>
  static HL_INLINE void run(const void* step, Tasks& tasks) {
    run_tasks<Real, Step, Across<Set>, Wide<Set>>(step, tasks);
  }
};

template <class Real, class Step, class Span>
HL_KERNEL void run_scalar(const void* step, Tasks& tasks) {
  run_tasks<Real, Step, Span>(step, tasks);
}

template <class Real, class Step>
void run_as(const detail::SpanJob& job, const Step& step) {
  KernelFunction<Tasks> kernel = nullptr;
  int64_t strip_cols = tuning::kSpanStripCols;
  if constexpr (std::is_same_v<Step, detail::ColumnRunSum>) {
    kernel = run_scalar<Real, Step, Single<true>>;
    strip_cols = tuning::kColumnRangeRows;
  } else {
    kernel = job.cols == 1 ? run_scalar<Real, Step, Single<false>>
                           : kernel_for<AcrossKernel<Real, Step>, Tasks>(isa());
  }
  int64_t bytes = 0;
  for (const hl_view& view : job.views) bytes += view.rows * view.cols * int64_t{sizeof(Real)};
  parallel_for(workers_for(bytes), job.items * detail::ceil_div(job.cols, strip_cols),
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 Tasks tasks{begin, end, job.items, job.cols, strip_cols};
                 kernel(&step, tasks);
               });
}

}  // namespace

void run(hl_context& /*context*/, const detail::SpanJob& job) {
  job.visit([&](auto real, const auto& step) { run_as<decltype(real)>(job, step); });
}

}  // namespace hl::cpu
