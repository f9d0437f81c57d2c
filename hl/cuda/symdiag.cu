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

// A thread block has `rows` x `bands` lines of `lanes` threads. A row's bands share out its
// diagonals. If there are fewer lanes than n, there is only one line.
struct Lines {
  uint32_t rows;
  uint32_t bands;
  uint32_t lanes;
  hl_view out;  // y, or a copy of its rows for each part of the grid, which share out the rounds.
};

template <class T>
__device__ HL_INLINE const T* in_row(const T* first, uint32_t row, uint32_t row_bytes) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(first) +
                                    uint64_t{row} * row_bytes);
}

template <class T>
__device__ HL_INLINE T load_row(const T* first, uint32_t row, uint32_t row_bytes) {
  return __ldg(in_row(first, row, row_bytes));
}

// Values pass through the L1 cache without pushing x out of it.
template <class T>
__device__ HL_INLINE T load_passing(const T* address) {
  T value;
  if constexpr (sizeof(T) == 4) {
    asm volatile("ld.global.L1::evict_first.f32 %0, [%1];" : "=f"(value) : "l"(address) : "memory");
  } else {
    asm volatile("ld.global.L1::evict_first.f64 %0, [%1];" : "=d"(value) : "l"(address) : "memory");
  }
  return value;
}

// The loop has no branches: what lies past a block's values, or a row's blocks, is read from
// elsewhere and dropped.
template <class T, int Diagonals>
struct Terms {
  static constexpr int kInFlight = tuning::symdiag_blocks_in_flight(Diagonals, sizeof(T));

  T direct[Diagonals] = {};
  T shifted[Diagonals] = {};
  int i;
  int first_diagonal;
  int count = 0;  // The diagonals that have a value at i.

  __device__ HL_INLINE Terms(int n, int size, int i, int first_diagonal)
      : i(i), first_diagonal(first_diagonal) {
    for (int k = 0; k < Diagonals; ++k)
      count += i < n && (first_diagonal + k) * n + i < size ? 1 : 0;
  }

  __device__ HL_INLINE int partner(int n, int k) const {
    const int place = i + first_diagonal + k;
    return place < n ? place : place - n;
  }

  __device__ HL_INLINE void add(const detail::SymdiagProduct& job, uint32_t begin, uint32_t end) {
    const auto n = static_cast<int>(job.y.cols);
    const auto* x = static_cast<const T*>(job.x.data);
    const T* values[Diagonals];
    const T* partners[Diagonals];
    for (int k = 0; k < Diagonals; ++k) {
      values[k] =
          static_cast<const T*>(job.values.data) + (first_diagonal + (k < count ? k : 0)) * n + i;
      partners[k] = x + partner(n, k < count ? k : 0);
    }
    const auto block_bytes = static_cast<uint32_t>(job.values.ld * sizeof(T));
    const auto x_bytes = static_cast<uint32_t>(job.x.ld * sizeof(T));
    const auto list_bytes = static_cast<uint32_t>(job.columns.list.step * sizeof(int));
    const uint32_t last_column = ::max(job.columns.limit, 1U) - 1;
    uint32_t highest = 0;
#pragma unroll 1
    for (uint32_t first = begin; first < end; first += kInFlight) {
      uint32_t columns[kInFlight];
      T a[kInFlight][Diagonals];
      for (int u = 0; u < kInFlight; ++u) {
        const uint32_t e = ::min(first + u, end - 1);
        columns[u] = load_row(job.columns.list.data, e, list_bytes);
        for (int k = 0; k < Diagonals; ++k)
          a[u][k] = load_passing(in_row(values[k], e, block_bytes));
      }
      __syncwarp(__activemask());  // Keeps the loads above together, and so all in flight.
      for (int u = 0; u < kInFlight; ++u) {
        highest = ::max(highest, columns[u]);
        const uint32_t column = ::min(columns[u], last_column);
        const bool real = first + u < end;
        const T own = load_row(x + i, column, x_bytes);
        for (int k = 0; k < Diagonals; ++k) {
          const T other = load_row(partners[k], column, x_bytes);
          direct[k] = real ? fma(a[u][k], other, direct[k]) : direct[k];
          shifted[k] = real ? fma(a[u][k], own, shifted[k]) : shifted[k];
        }
      }
    }
    if (highest < job.columns.limit) return;
#pragma unroll 1
    for (uint32_t e = begin; e < end; ++e) job.columns.check(job.columns.list[e], e);
  }
};

template <class T, int Diagonals>
__global__ void __launch_bounds__(kBlockThreads, 2)
    symdiag_kernel(const detail::SymdiagProduct job, const Lines lines) {
  extern __shared__ double shared[];
  const auto n = static_cast<int>(job.y.cols);
  const auto lanes = static_cast<int>(lines.lanes);
  const uint32_t line = threadIdx.x / lines.lanes;
  const auto lane = static_cast<int>(threadIdx.x % lines.lanes);
  const uint32_t band = line % lines.bands;
  const int64_t row = int64_t{blockIdx.x} * lines.rows + line / lines.bands;
  T* out = &element_of<T>(lines.out, blockIdx.y * job.y.rows + row, 0);
  T* sums = lanes < n ? out : reinterpret_cast<T*>(shared) + line * n;

  wait_for_previous_kernel();
  const detail::Range range = row < job.y.rows ? job.row_map[row] : detail::Range{0, 0};
  for (int i = lane; i < n; i += lanes) sums[i] = 0;
  for (uint32_t round = blockIdx.y; round * lines.bands * Diagonals <= n / 2U; round += gridDim.y) {
    const auto first_diagonal = static_cast<int>((round * lines.bands + band) * Diagonals);
    for (int i = lane; i - lane < n; i += lanes) {
      Terms<T, Diagonals> terms(n, static_cast<int>(job.values.cols), i, first_diagonal);
      if (terms.count > 0) {
        terms.add(job, range.begin, range.end);
        T direct = sums[i];
        for (int k = 0; k < Diagonals; ++k) direct += k < terms.count ? terms.direct[k] : 0;
        sums[i] = direct;
      }
      // In each step, a line's threads add to different sums.
      for (int k = 0; k < Diagonals; ++k) {
        __syncthreads();
        if (k < terms.count && first_diagonal + k > 0)
          sums[terms.partner(n, k)] += terms.shifted[k];
      }
      __syncthreads();
    }
  }
  if (lanes < n || band > 0 || row >= job.y.rows) return;
  T total = 0;
  for (uint32_t other = 0; other < lines.bands; ++other) total += sums[other * n + lane];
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

template <class T, int Diagonals>
void queue(hl_context& context, detail::SymdiagProduct job) {
  // Every column is then bad, and the kernel needs somewhere to read instead.
  if (job.x.rows == 0) job.x.data = job.values.data;
  const int64_t n = job.y.cols;
  const int64_t lanes = ceil_div(n, ceil_div(n, kBlockThreads));
  const int64_t room = std::max<int64_t>(tuning::symdiag_threads(Diagonals) / lanes, 1);
  const int64_t all_bands = ceil_div(n / 2 + 1, Diagonals);
  const int64_t bands = lanes < n ? 1 : ceil_div(all_bands, ceil_div(all_bands, room));
  const int64_t rows = lanes < n ? 1 : room / bands;
  const int64_t count = rows * bands * lanes;
  const int64_t blocks = ceil_div(job.y.rows, rows);
  const int64_t rounds = ceil_div(all_bands, bands);
  const int64_t enough_blocks =
      tuning::kSymdiagWaves * device_facts(job.function).resident_threads() / count;
  const int64_t parts = ceil_div(rounds, ceil_div(rounds, ceil_div(enough_blocks, blocks)));

  const detail::Temporary memory(job.function, context,
                                 parts > 1 ? parts * job.y.rows * n * sizeof(T) : 0);
  Lines lines{narrow(rows), narrow(bands), narrow(lanes),
              parts > 1 ? hl_view{memory.data(), parts * job.y.rows, n, n, job.y.dtype} : job.y};
  launch(job.function, symdiag_kernel<T, Diagonals>,
         {narrow(blocks), narrow(parts), narrow(count), narrow(count * int64_t{sizeof(T)})}, job,
         lines);
  if (parts > 1) for_each_index(job.function, job.y.rows * n, AddParts<T>{job.y, lines.out});
}

template <class T>
void multiply(hl_context& context, const detail::SymdiagProduct& job) {
  // A band costs a load for each diagonal, used or not, and two for each block.
  const auto cost = [&](int diagonals) {
    return ceil_div(job.y.cols / 2 + 1, diagonals) * (diagonals + 2);
  };
  const int64_t least = std::min({cost(8), cost(6), cost(4), cost(3)});
  if (cost(8) == least) return queue<T, 8>(context, job);
  if (cost(6) == least) return queue<T, 6>(context, job);
  cost(4) == least ? queue<T, 4>(context, job) : queue<T, 3>(context, job);
}

}  // namespace

void run(hl_context& context, const detail::SymdiagProduct& job) {
  job.y.dtype == HL_F32 ? multiply<float>(context, job) : multiply<double>(context, job);
}

}  // namespace hl::gpu
