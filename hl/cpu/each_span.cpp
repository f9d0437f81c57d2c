// Runs a step of span_steps.h on blocks of 16 lanes.

#include "hl/cpu/dispatch.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/ops/span_job.h"

namespace hl::cpu {
namespace {

using detail::element_of;

struct Adjacent {
  static constexpr int gap = 1;  // NOLINT(readability-identifier-naming): as in other spans.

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
    for (int lane = 0; lane < count; ++lane) to[lane] = stored.at[lane];
  }
};

// Its columns are the matrix's rows.
template <int Width>
struct Down : Adjacent {
  static constexpr int kWidth = Width;
  template <class T>
  struct Of {
    T at[kWidth];
  };

  int64_t col;
  int count;

  template <class T>
  HL_INLINE Of<compute_t<T>> load(const hl_view& view, int64_t row) const {
    Of<compute_t<T>> values;
    for (int lane = 0; lane < kWidth; ++lane) {
      values.at[lane] = element_of<T>(view, col + (lane < count ? lane : 0), row);
    }
    return values;
  }

  template <class T>
  HL_INLINE void store(const hl_view& view, int64_t row, const Of<compute_t<T>>& values) const {
    for (int lane = 0; lane < count; ++lane) element_of<T>(view, col + lane, row) = values.at[lane];
  }
};

// For a single column.
struct Alone : Adjacent {
  static constexpr int kWidth = 1;
  template <class T>
  using Of = Down<1>::Of<T>;

  int64_t col;
  int count;

  template <class T>
  HL_INLINE Of<compute_t<T>> load(const hl_view& view, int64_t row) const {
    return {{element_of<T>(view, row, col)}};
  }

  template <class T>
  HL_INLINE void store(const hl_view& view, int64_t row, const Of<compute_t<T>>& values) const {
    element_of<T>(view, row, col) = values.at[0];
  }
};

template <class Span>
struct Spans {
  int64_t begin;
  int64_t end;

  template <class Body>
  HL_INLINE void each(Body body) const {
    for (int64_t col = begin; col < end; col += Span::kWidth) {
      body(Span{{}, col, static_cast<int>(std::min<int64_t>(end - col, Span::kWidth))});
    }
  }
};

// Tasks go down the items of one strip of columns, and then on to the next strip.
struct Tasks {
  int64_t begin;
  int64_t end;
  int64_t items;
  int64_t cols;
  int64_t strip_cols;
};

template <class Real, class Step, class Span>
HL_INLINE void run_tasks(const void* erased, const Tasks& tasks) {
  const Step step = *static_cast<const Step*>(erased);
  int64_t item = tasks.begin % tasks.items;
  int64_t col = tasks.begin / tasks.items * tasks.strip_cols;
  for (int64_t task = tasks.begin; task < tasks.end; ++task) {
    step.template run<Real>(item, Spans<Span>{col, std::min(col + tasks.strip_cols, tasks.cols)});
    if (++item < tasks.items) continue;
    item = 0;
    col += tasks.strip_cols;
  }
}

template <class Real, class Step>
struct AcrossKernel {
  template <class Set>
  static HL_INLINE void run(const void* step, Tasks& tasks) {
    run_tasks<Real, Step, Across<Set>>(step, tasks);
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
    kernel = run_scalar<Real, Step, Down<tuning::kColumnRangeRows>>;
    strip_cols = tuning::kColumnRangeRows;
  } else {
    kernel = job.cols == 1 ? run_scalar<Real, Step, Alone>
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
