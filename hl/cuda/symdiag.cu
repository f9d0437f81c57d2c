// Value i of diagonal d adds a * x[i + d] to y[i], and a * x[i] to y[i + d]. A thread keeps both
// for one i and a few diagonals while a row's blocks pass, so threads meet once for many blocks.

#include "hl/core/symdiag.h"

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/each_index.cuh"
#include "hl/cuda/tuning.h"
#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::element_of;

constexpr int kMostThreads = 512;

// A thread block has `rows` x `slots` x `bands` lines of `lanes` threads. A row's slots share out
// its blocks, and the bands their diagonals. If there are fewer lanes than n, there is only one
// line.
struct Lines {
  uint32_t rows;
  uint32_t slots;
  uint32_t bands;
  uint32_t lanes;
  hl_view out;  // y, or a copy of its rows for each part of the grid, which share out the rounds.
};

template <class T, int Diagonals>
struct Terms {
  static constexpr int kInFlight = tuning::symdiag_blocks_in_flight(Diagonals);

  T direct = 0;
  T shifted[Diagonals] = {};
  int partner[Diagonals];  // (i + d) mod n, or -1 past the block's values.

  __device__ HL_INLINE Terms(int n, int size, int i, int first_diagonal) {
    for (int k = 0; k < Diagonals; ++k) {
      const int d = first_diagonal + k;
      partner[k] = i < n && int64_t{d} * n + i < size ? i + d - (i + d < n ? 0 : n) : -1;
    }
  }

  __device__ HL_INLINE void add(const detail::SymdiagProduct& job, uint32_t begin, uint32_t end,
                                uint32_t step, int i, int first_diagonal) {
    const auto n = static_cast<int>(job.y.cols);
    const T* values = static_cast<const T*>(job.values.data) + first_diagonal * n + i;
    int bad_place = -1;
#pragma unroll 1
    for (uint32_t first = begin; first < end; first += kInFlight * step) {
      int columns[kInFlight];
      T a[kInFlight][Diagonals];
      for (int u = 0; u < kInFlight; ++u) {
        const uint32_t e = first + u * step;
        columns[u] = e < end ? job.columns.list[e] : -1;
        for (int k = 0; k < Diagonals; ++k) {
          a[u][k] = e < end && partner[k] >= 0 ? __ldg(values + e * job.values.ld + k * n) : 0;
        }
      }
      for (int u = 0; u < kInFlight; ++u) {
        const bool picks = job.columns.picks(columns[u]);
        if (!picks && first + u * step < end) bad_place = static_cast<int>(first + u * step);
        const T* x = static_cast<const T*>(job.x.data) + columns[u] * job.x.ld;
        const T own = picks ? __ldg(x + i) : 0;
        for (int k = 0; k < Diagonals; ++k) {
          direct += a[u][k] * (picks && partner[k] >= 0 ? __ldg(x + partner[k]) : 0);
          shifted[k] += a[u][k] * own;
        }
      }
    }
    if (bad_place >= 0) job.columns.check(job.columns.list[bad_place], bad_place);
  }
};

template <class T, int Diagonals>
__global__ void __launch_bounds__(kMostThreads)
    symdiag_kernel(const detail::SymdiagProduct job, const Lines lines) {
  extern __shared__ double shared[];
  const auto n = static_cast<int>(job.y.cols);
  const auto lanes = static_cast<int>(lines.lanes);
  const uint32_t line = threadIdx.x / lines.lanes;
  const auto lane = static_cast<int>(threadIdx.x % lines.lanes);
  const uint32_t lines_a_row = lines.slots * lines.bands;
  const uint32_t own_line = line % lines_a_row;
  const int64_t row = int64_t{blockIdx.x} * lines.rows + line / lines_a_row;
  T* out = &element_of<T>(lines.out, blockIdx.y * job.y.rows + row, 0);
  T* sums = lanes < n ? out : reinterpret_cast<T*>(shared) + line * n;

  wait_for_previous_kernel();
  const detail::Range range = row < job.y.rows ? job.row_map[row] : detail::Range{0, 0};
  for (int i = lane; i < n; i += lanes) sums[i] = 0;
  for (uint32_t round = blockIdx.y; round * lines.bands * Diagonals <= n / 2U; round += gridDim.y) {
    const auto first_diagonal =
        static_cast<int>((round * lines.bands + own_line % lines.bands) * Diagonals);
    for (int i = lane; i - lane < n; i += lanes) {
      Terms<T, Diagonals> terms(n, static_cast<int>(job.values.cols), i, first_diagonal);
      if (terms.partner[0] >= 0) {
        terms.add(job, range.begin + own_line / lines.bands, range.end, lines.slots, i,
                  first_diagonal);
        sums[i] += terms.direct;
      }
      // In each step, a line's threads add to different sums.
      for (int k = 0; k < Diagonals; ++k) {
        __syncthreads();
        if (terms.partner[k] >= 0 && first_diagonal + k > 0)
          sums[terms.partner[k]] += terms.shifted[k];
      }
      __syncthreads();
    }
  }
  if (lanes < n || own_line > 0 || row >= job.y.rows) return;
  T total = 0;
  for (uint32_t other = 0; other < lines_a_row; ++other) total += sums[other * n + lane];
  out[lane] = total;
}

template <class T>
struct AddParts {
  hl_view y;
  hl_view parts;  // Packed.

  __device__ void operator()(int64_t index) const {
    T total = 0;
#pragma unroll 4
    for (int64_t at = index; at < parts.rows * parts.cols; at += y.rows * y.cols)
      total += static_cast<const T*>(parts.data)[at];
    element_of<T>(y, index / y.cols, index % y.cols) = total;
  }
};

int knob(const char* name) { return getenv(name) ? atoi(getenv(name)) : 0; }

template <class T, int Diagonals>
void queue(hl_context& context, detail::SymdiagProduct job) {
  const int64_t n = job.y.cols;
  const int64_t lanes = ceil_div(n, ceil_div(n, kMostThreads));
  const int64_t threads = knob("HL_T") ? knob("HL_T") : 256;
  const int64_t room = std::max<int64_t>(threads / lanes, 1);
  const int64_t all_bands = ceil_div(n / 2 + 1, Diagonals);
  const int64_t bands = lanes < n ? 1 : ceil_div(all_bands, ceil_div(all_bands, room));
  const int64_t slots = lanes < n ? 1 : std::clamp<int64_t>(knob("HL_S"), 1, room / bands);
  const int64_t rows = lanes < n ? 1 : room / bands / slots;
  const int64_t count = rows * slots * bands * lanes;
  const int64_t blocks = ceil_div(job.y.rows, rows);
  const int64_t rounds = ceil_div(all_bands, bands);
  const int64_t enough_blocks =
      (knob("HL_W") ? knob("HL_W") : 16) * device_facts(job.function).resident_threads() / count;
  const int64_t parts = ceil_div(rounds, ceil_div(rounds, ceil_div(enough_blocks, blocks)));

  const detail::Temporary memory(job.function, context,
                                 parts > 1 ? parts * job.y.rows * n * sizeof(T) : 0);
  Lines lines{narrow(rows), narrow(slots), narrow(bands), narrow(lanes),
              parts > 1 ? hl_view{memory.data(), parts * job.y.rows, n, n, job.y.dtype} : job.y};
  launch(job.function, symdiag_kernel<T, Diagonals>,
         {narrow(blocks), narrow(parts), narrow(count), narrow(count * int64_t{sizeof(T)})}, job,
         lines);
  if (parts > 1) for_each_index(job.function, job.y.rows * n, AddParts<T>{job.y, lines.out});
}

template <class T>
void multiply(hl_context& context, const detail::SymdiagProduct& job) {
  switch (knob("HL_D")) {
    case 1:
      return queue<T, 1>(context, job);
    case 2:
      return queue<T, 2>(context, job);
    case 3:
      return queue<T, 3>(context, job);
    case 6:
      return queue<T, 6>(context, job);
    case 8:
      return queue<T, 8>(context, job);
    default:
      return queue<T, 4>(context, job);
  }
}

}  // namespace

void run(hl_context& context, const detail::SymdiagProduct& job) {
  job.y.dtype == HL_F32 ? multiply<float>(context, job) : multiply<double>(context, job);
}

}  // namespace hl::gpu
