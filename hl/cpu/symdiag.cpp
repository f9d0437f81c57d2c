// Value i of diagonal d adds a * x[i + d] to y[i], and a * x[i] to y[i + d]. A few diagonals of
// both stay in registers while all a row's blocks pass, so y is touched once for many blocks.

#include "hl/core/symdiag.h"

#include <cstring>

#include "hl/cpu/dispatch.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

using detail::element_of;

// Wider vectors would mostly straddle two cache lines, and be half empty in small blocks.
constexpr int kVectorBytes = 32;
constexpr int kDiagonals = 4;
constexpr int kBatch = 32;  // The blocks that pass together.

template <class T>
struct Vectors {
  static constexpr int kWidth = kVectorBytes / sizeof(T);
  using Values __attribute__((vector_size(kVectorBytes))) = T;
  using Unaligned __attribute__((vector_size(kVectorBytes), aligned(sizeof(T)), may_alias)) = T;
};

// Whole vectors are read, and the lanes past a diagonal's end are dropped. So each row of x goes on
// with its first half, and the last blocks are read from a padded copy.
template <class T>
struct Operands {
  detail::SymdiagProduct job;
  const T* wrapped_x;
  int64_t wrapped_cols;
  const T* last_blocks;
  int64_t first_copied;
};

struct RowRange {
  int64_t begin;
  int64_t end;
  void* sums;
};

template <class T>
struct SymdiagKernel {
  static constexpr int kWidth = Vectors<T>::kWidth;
  using Values = typename Vectors<T>::Values;
  using Unaligned = typename Vectors<T>::Unaligned;

  struct Batch {
    const T* blocks[kBatch];
    const T* x[kBatch];
    int count;
    int64_t to_later;  // From a block to one that a later batch has, in bytes.
  };

  static HL_INLINE const Unaligned& at(const T* address) {
    return *reinterpret_cast<const Unaligned*>(address);
  }

  static HL_INLINE void add_first(T* sums, const Values& terms, int64_t count) {
    Values lanes;
    for (int lane = 0; lane < kWidth; ++lane) lanes[lane] = static_cast<T>(lane);
    *reinterpret_cast<Unaligned*>(sums) += lanes < static_cast<T>(count) ? terms : Values{};
  }

  template <int Count>
  static HL_INLINE void add_diagonals(T* sums, const Batch& batch, int64_t n, int64_t first) {
    const int64_t size = symdiag_size(static_cast<int>(n));
    for (int64_t i = 0; i < n; i += kWidth) {
      // Each block is fetched from start to end, a round of diagonals ahead.
      const int64_t ahead = first * n + i * Count + std::min(kDiagonals * n, size);
      const int64_t fetched = ahead < size ? ahead * int64_t{sizeof(T)}
                                           : (ahead - size) * int64_t{sizeof(T)} + batch.to_later;
      Values direct[Count] = {};
      Values shifted[Count] = {};
      for (int e = 0; e < batch.count; ++e) {
        for (int byte = 0; byte < Count * kVectorBytes; byte += 64) {
          __builtin_prefetch(reinterpret_cast<const char*>(batch.blocks[e]) + fetched + byte);
        }
        const T* block = batch.blocks[e] + first * n + i;
        const T* x = batch.x[e] + i;
        const Values own = at(x);
#pragma GCC unroll 4
        for (int d = 0; d < Count; ++d) {
          const Values a = at(block + d * n);
          direct[d] += a * at(x + first + d);
          shifted[d] += a * own;
        }
      }
#pragma GCC unroll 4
      for (int d = 0; d < Count; ++d) {
        const int64_t real = std::min(n, size - (first + d) * n) - i;
        add_first(sums + i, direct[d], real);
        add_first(sums + 2 * n + kWidth + i + first + d, shifted[d], first + d > 0 ? real : 0);
      }
    }
  }

  static HL_INLINE void add_batch(T* sums, const Batch& batch, int64_t n) {
    const int64_t diagonals = n / 2 + 1;
    int64_t first = 0;
    for (; first + kDiagonals <= diagonals; first += kDiagonals)
      add_diagonals<kDiagonals>(sums, batch, n, first);
    if (diagonals - first == 3) add_diagonals<3>(sums, batch, n, first);
    if (diagonals - first == 2) add_diagonals<2>(sums, batch, n, first);
    if (diagonals - first == 1) add_diagonals<1>(sums, batch, n, first);
  }

  static int64_t sums_size(int64_t n) { return 4 * n + 2 * kWidth; }

  template <class Set>
  static HL_INLINE void run(const void* erased, RowRange& rows) {
    const Operands<T> operands = *static_cast<const Operands<T>*>(erased);
    const detail::SymdiagProduct& job = operands.job;
    const int64_t n = job.y.cols;
    auto* sums = static_cast<T*>(rows.sums);
    const T* shifted = sums + 2 * n + kWidth;
    Batch batch;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::fill_n(sums, sums_size(n), 0);
      const detail::Range range = job.row_map[row];
      for (int e = range.begin; e < range.end;) {
        for (batch.count = 0; batch.count < kBatch && e < range.end; ++e) {
          const int column = job.columns[e];
          if (column < 0) continue;
          batch.blocks[batch.count] =
              e < operands.first_copied
                  ? &element_of<T>(job.values, e, 0)
                  : operands.last_blocks + (e - operands.first_copied) * job.values.cols;
          batch.x[batch.count++] = operands.wrapped_x + column * operands.wrapped_cols;
        }
        batch.to_later =
            std::max(batch.count * job.values.ld * int64_t{sizeof(T)}, tuning::kSymdiagAheadBytes);
        add_batch(sums, batch, n);
      }
      for (int64_t i = 0; i < n; ++i)
        element_of<T>(job.y, row, i) = sums[i] + shifted[i] + shifted[n + i];
    }
  }
};

template <class T>
void multiply(hl_context& context, detail::SymdiagProduct job) {
  constexpr int kWidth = Vectors<T>::kWidth;
  const int64_t n = job.y.cols;
  const int64_t size = job.values.cols;
  if (job.values.rows <= 1) job.values.ld = size;
  const int64_t overrun = n / 2 + kWidth;
  const int64_t copied = std::min(detail::ceil_div(overrun, job.values.ld), job.values.rows);
  const int64_t wrapped_cols = n + n / 2;
  const int64_t x_size = job.x.rows * wrapped_cols;
  const detail::Temporary memory(job.function, context,
                                 (x_size + copied * size + overrun) * sizeof(T));
  T* wrapped_x = reinterpret_cast<T*>(memory.data());
  const Operands<T> operands{job, wrapped_x, wrapped_cols, wrapped_x + x_size,
                             job.values.rows - copied};

  T* end = wrapped_x + x_size;
  for (int64_t e = operands.first_copied; e < job.values.rows; ++e) {
    end = std::copy_n(&element_of<T>(job.values, e, 0), size, end);
  }
  std::fill_n(end, overrun, 0);
  parallel_for(workers_for(2 * x_size * int64_t{sizeof(T)}), job.x.rows,
               [&](int /*worker*/, int64_t first, int64_t last) {
                 for (int64_t row = first; row < last; ++row) {
                   const T* from = &element_of<T>(job.x, row, 0);
                   T* to = wrapped_x + row * wrapped_cols;
                   for (int64_t i = 0; i < wrapped_cols; ++i) to[i] = from[i < n ? i : i - n];
                 }
               });

  const KernelFunction<RowRange> kernel = kernel_for<SymdiagKernel<T>, RowRange>(isa());
  // Threads share out the blocks and the rows alike.
  const int64_t work = job.values.rows + job.y.rows;
  const auto first_row_from = [&](int64_t done) {
    int64_t low = 0;
    for (int64_t high = done > 0 ? job.y.rows : 0; low < high;) {
      const int64_t middle = (low + high) / 2;
      done == work || job.row_map.begins[middle] + middle < done ? low = middle + 1 : high = middle;
    }
    return low;
  };
  parallel_for(workers_for(work * size * int64_t{sizeof(T)}), work,
               [&](int /*worker*/, int64_t first, int64_t last) {
                 Scratch sums(SymdiagKernel<T>::sums_size(n) * sizeof(T));
                 RowRange rows{first_row_from(first), first_row_from(last), sums.data()};
                 kernel(&operands, rows);
               });
}

}  // namespace

void run(hl_context& context, const detail::SymdiagProduct& job) {
  job.y.dtype == HL_F32 ? multiply<float>(context, job) : multiply<double>(context, job);
}

}  // namespace hl::cpu
