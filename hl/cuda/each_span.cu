// Runs a step of span_steps.h, with a team of threads for each item.

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/pack.cuh"
#include "hl/cuda/tuning.h"
#include "hl/ops/device_ops.h"
#include "hl/ops/span_job.h"

namespace hl::gpu {
namespace {

using detail::element_of;

constexpr int kQuad = 4;

struct QuadSpan {
  static constexpr int kWidth = kQuad;
  template <class T>
  using Of = Values<T, kQuad>;

  template <class Load, class Use>
  __device__ HL_INLINE static void for_each_row(int begin, int end, Load load, Use use) {
    constexpr int kAhead = tuning::kRunRowsInFlight;
#pragma unroll 1
    for (int left = end - begin; left > 0; left -= kAhead) {
      decltype(load(begin)) loaded[kAhead];
#pragma unroll
      for (int i = 0; i < kAhead; ++i) loaded[i] = load(end - ::max(left - i, 1));
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        if (i < left) use(end - left + i, loaded[i]);
      }
    }
  }
};

// Every one is whole and aligned.
struct Packed : QuadSpan {
  static constexpr int count = kQuad;
  static constexpr int gap = 1;
  int64_t col;

  template <class T>
  struct alignas(kQuad * sizeof(T) < kPackBytes ? kQuad * sizeof(T) : kPackBytes) Stored {
    T at[kQuad];
  };

  __device__ Packed(int64_t first, uint32_t /*team*/, int64_t /*cols*/) : col(first) {}

  template <class T>
  __device__ HL_INLINE auto load(const hl_view& view, int64_t row) const {
    const auto stored = reinterpret_cast<const Stored<T>&>(element_of<T>(view, row, col));
    Of<compute_t<T>> values;
    for (int lane = 0; lane < kQuad; ++lane) values.at[lane] = stored.at[lane];
    return values;
  }

  template <class T>
  __device__ HL_INLINE void store(const hl_view& view, int64_t row,
                                  const Of<compute_t<T>>& values) const {
    Stored<T> stored;
    for (int lane = 0; lane < kQuad; ++lane) stored.at[lane] = values.at[lane];
    reinterpret_cast<Stored<T>&>(element_of<T>(view, row, col)) = stored;
  }
};

// Its columns are a team apart, so that the team's accesses lie together at any alignment. If it is
// Turned, they are the matrix's rows.
template <bool Turned>
struct Spaced : QuadSpan {
  int64_t col;
  int gap;
  int count = 1;

  __device__ Spaced(int64_t first, uint32_t team, int64_t cols)
      : col(first), gap(static_cast<int>(team)) {
    for (int lane = 1; lane < kQuad; ++lane) count += lane * gap < cols - col ? 1 : 0;
  }

  template <class T>
  __device__ HL_INLINE T& at(const hl_view& view, int64_t row, int lane) const {
    return Turned ? element_of<T>(view, col + lane * gap, row)
                  : (&element_of<T>(view, row, col))[lane * gap];
  }

  template <class T>
  __device__ HL_INLINE auto load(const hl_view& view, int64_t row) const {
    Of<compute_t<T>> values;
    for (int lane = 0; lane < kQuad; ++lane)
      values.at[lane] = at<T>(view, row, lane < count ? lane : 0);
    return values;
  }

  template <class T>
  __device__ HL_INLINE void store(const hl_view& view, int64_t row,
                                  const Of<compute_t<T>>& values) const {
    for (int lane = 0; lane < kQuad; ++lane) {
      if (lane < count) at<T>(view, row, lane) = values.at[lane];
    }
  }
};

using Down = Spaced<true>;

template <class Span>
struct Spans {
  int64_t first;
  int64_t step;
  int64_t cols;
  uint32_t team;

  template <class Body>
  __device__ HL_INLINE void each(Body body) const {
#pragma unroll 1
    for (int64_t col = first; col < cols; col += step) body(Span(col, team, cols));
  }
};

// A block has `items` x `team` threads. A row of the grid has a part of the columns.
struct Teams {
  int64_t all_items;
  int64_t cols;
  uint32_t items;
  uint32_t team;
};

template <class Real, class Span, class Step>
__global__ void __launch_bounds__(kBlockThreads) span_kernel(const Step step, const Teams teams) {
  // Neighbouring threads take what lies together in memory.
  constexpr bool kDown = std::is_same_v<Span, Down>;
  const uint32_t own_item = kDown ? threadIdx.x % teams.items : threadIdx.x / teams.team;
  const uint32_t member = kDown ? threadIdx.x / teams.items : threadIdx.x % teams.team;
  const int64_t item = int64_t{blockIdx.x} * teams.items + own_item;
  wait_for_previous_kernel();
  if (item >= teams.all_items) return;
  const int64_t first = int64_t{blockIdx.y} * teams.team * kQuad +
                        member * (std::is_same_v<Span, Packed> ? kQuad : 1);
  step.template run<Real>(
      item, Spans<Span>{first, int64_t{gridDim.y} * teams.team * kQuad, teams.cols, teams.team});
}

template <class Real, class Span, class Step>
void queue(const detail::SpanJob& job, Step step) {
  const int64_t spans = detail::ceil_div(job.cols, kQuad);
  const int64_t busy = device_facts(job.function).resident_threads();
  // Finding an item's rows costs as much as a span, so a thread takes several if there are plenty.
  const int64_t each = std::clamp<int64_t>(
      std::min(job.items * spans / (tuning::kSpanWaves * busy), spans / kWarpThreads), 1,
      tuning::kMostSpansAThread);
  const int64_t threads = detail::ceil_div(spans, each);
  const int64_t most_team = std::is_same_v<Span, Down>
                                ? kBlockThreads / std::min<int64_t>(job.items, kBlockThreads)
                                : kBlockThreads;
  const int64_t parts = detail::ceil_div(threads, most_team);
  const int64_t team = detail::ceil_div(threads, parts);
  Teams teams{job.items, job.cols, narrow(kBlockThreads / team), narrow(team)};
  launch(job.function, span_kernel<Real, Span, Step>,
         {narrow(detail::ceil_div(job.items, teams.items)), narrow(std::min(parts, kMaxGridParts)),
          teams.items * teams.team},
         step, teams);
}

bool has_aligned_quads(const hl_view& view) {
  const int64_t size = detail::size_of(view.dtype);
  return rows_aligned(static_cast<const char*>(view.data), view.ld * size, view.rows,
                      std::min<int64_t>(kQuad * size, kPackBytes));
}

template <class Real, class Step>
void run_as(const detail::SpanJob& job, const Step& step) {
  if constexpr (std::is_same_v<Step, detail::ColumnRunSum>) {
    queue<Real, Down>(job, step);
  } else if (job.cols % kQuad == 0 &&
             std::all_of(job.views.begin(), job.views.end(), has_aligned_quads)) {
    queue<Real, Packed>(job, step);
  } else {
    queue<Real, Spaced<false>>(job, step);
  }
}

}  // namespace

void run(hl_context& /*context*/, const detail::SpanJob& job) {
  job.visit([&](auto real, const auto& step) { run_as<decltype(real)>(job, step); });
}

}  // namespace hl::gpu
