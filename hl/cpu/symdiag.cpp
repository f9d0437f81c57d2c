// Value i of diagonal d adds a * x[i + d] to y[i], and a * x[i] to y[i + d]. A few diagonals of
// both stay in registers while all a row's blocks pass, so y is touched once for many blocks.

#include "hl/core/symdiag.h"

#include <cstring>

#include "hl/cpu/dispatch.h"
#include "hl/cpu/row_fetcher.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

using detail::element_of;

// Wider vectors would mostly straddle two cache lines, and be half empty in small blocks.
constexpr int kWidestBytes = 32;
constexpr int kDiagonals = 4;
constexpr int kMostBatched = 32;  // The blocks that pass together.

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

// The sums at i come first, and then those at i + d. Each has room for a vector past its end.
int64_t first_shifted_sum(int64_t n) { return n + kWidestBytes / 4; }
int64_t sum_count(int64_t n) { return 2 * first_shifted_sum(n) + n; }

template <class T, int Bytes>
class SymdiagKernel {
 public:
  template <class Set>
  static HL_INLINE void run(const void* operands, RowRange& rows) {
    SymdiagKernel kernel(*static_cast<const Operands<T>*>(operands), static_cast<T*>(rows.sums));
    for (int64_t row = rows.begin; row < rows.end; ++row) kernel.multiply_row(row);
  }

 private:
  static constexpr int kWidth = Bytes / sizeof(T);
  static constexpr int64_t kSize = sizeof(T);
  using Values __attribute__((vector_size(Bytes))) = T;
  using Unaligned __attribute__((vector_size(Bytes), aligned(sizeof(T)), may_alias)) = T;

  struct Batch {
    const T* blocks;
    int64_t ld;
    int first;
    int count;
  };

  HL_INLINE SymdiagKernel(const Operands<T>& operands, T* sums)
      : in_(operands),
        n_(operands.job.y.cols),
        size_(operands.job.values.cols),
        bytes_a_vector_(detail::ceil_div(operands.job.values.ld * kSize,
                                         (n_ / 2 + 1) * detail::ceil_div(n_, kWidth))),
        sums_(sums),
        shifted_sums_(sums + first_shifted_sum(n_)) {}

  HL_INLINE void multiply_row(int64_t row) {
    const hl_view& values = in_.job.values;
    std::fill_n(sums_, sum_count(n_), 0);
    const detail::Range range = in_.job.row_map[row];
    for (int e = range.begin; e < range.end;) {
      const bool copied = e >= in_.first_copied;
      const int64_t end = copied ? range.end : std::min<int64_t>(range.end, in_.first_copied);
      const Batch batch{
          copied ? in_.last_blocks + (e - in_.first_copied) * size_ : &element_of<T>(values, e, 0),
          copied ? size_ : values.ld, e,
          static_cast<int>(std::min<int64_t>(end - e, kMostBatched))};
      add_batch(batch);
      e += batch.count;
    }
    for (int64_t i = 0; i < n_; ++i) {
      element_of<T>(in_.job.y, row, i) = sums_[i] + shifted_sums_[i] + shifted_sums_[n_ + i];
    }
  }

  HL_INLINE void add_batch(const Batch& batch) {
    const int64_t bytes = batch.count * batch.ld * kSize;
    sweeps_ = bytes <= tuning::kSymdiagSweptBytes && batch.ld < 2 * size_;
    swept_to_ = std::max(bytes, tuning::kSymdiagAheadBytes);
    const int64_t diagonals = n_ / 2 + 1;
    int64_t first = 0;
    for (; first + kDiagonals <= diagonals; first += kDiagonals)
      add_diagonals<kDiagonals>(batch, first);
    if (diagonals - first == 3) add_diagonals<3>(batch, first);
    if (diagonals - first == 2) add_diagonals<2>(batch, first);
    if (diagonals - first == 1) add_diagonals<1>(batch, first);
  }

  // Where to prefetch while a batch's first block passes, in bytes from its start, and the step for
  // each further one. The next batch is fetched in one sweep if the cache holds it. Otherwise each
  // block is, a round of diagonals ahead.
  HL_INLINE std::pair<int64_t, int64_t> next_fetches(const Batch& batch, int diagonals,
                                                     int64_t done) {
    if (sweeps_) {
      const int64_t step = diagonals * bytes_a_vector_;
      return {std::exchange(swept_to_, swept_to_ + step * batch.count), step};
    }
    const int64_t ahead = done + std::min(kDiagonals * n_, size_);
    return {(ahead < size_ ? ahead : ahead - size_ + batch.count * batch.ld) * kSize,
            batch.ld * kSize};
  }

  template <int Count>
  HL_INLINE void add_diagonals(const Batch& batch, int64_t first) {
    const detail::Indices& columns = in_.job.columns;
    for (int64_t i = 0; i < n_; i += kWidth) {
      const auto [offset, step] = next_fetches(batch, Count, first * n_ + i * Count);
      const char* fetched = reinterpret_cast<const char*>(batch.blocks) + offset;
      const T* block = batch.blocks + first * n_ + i;
      const T* partners = in_.wrapped_x + i + first;
      Values direct[Count] = {};
      Values shifted[Count] = {};
      int e = batch.first;
      for (; e < batch.first + batch.count && columns.picks(columns.list[e]);
           ++e, block += batch.ld, fetched += step) {
        __builtin_prefetch(fetched, 0, 2);
        if (Count * Bytes > kLineBytes)
          __builtin_prefetch(fetched + std::min<int64_t>(step / 2, kLineBytes), 0, 2);
        const T* x = partners + columns.list[e] * in_.wrapped_cols;
        const Values own = at(x - first);
#pragma GCC unroll 4
        for (int d = 0; d < Count; ++d) {
          const Values a = at(block + d * n_);
          direct[d] += a * at(x + d);
          shifted[d] += a * own;
        }
      }
      if (e < batch.first + batch.count) return columns.check(columns.list[e], e);
#pragma GCC unroll 4
      for (int d = 0; d < Count; ++d) {
        const int64_t real = std::min(n_, size_ - (first + d) * n_) - i;
        add_first(sums_ + i, direct[d], real);
        if (first + d > 0) add_first(shifted_sums_ + i + first + d, shifted[d], real);
      }
    }
  }

  static HL_INLINE const Unaligned& at(const T* address) {
    return *reinterpret_cast<const Unaligned*>(address);
  }

  static HL_INLINE void add_first(T* sums, const Values& terms, int64_t count) {
    static constexpr T kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    *reinterpret_cast<Unaligned*>(sums) +=
        at(kLaneNumbers) < static_cast<T>(count) ? terms : Values{};
  }

  const Operands<T> in_;
  const int64_t n_;
  const int64_t size_;
  const int64_t bytes_a_vector_;
  T* const sums_;
  T* const shifted_sums_;
  bool sweeps_ = false;
  int64_t swept_to_ = 0;
};

template <class T>
void multiply(hl_context& context, detail::SymdiagProduct job) {
  constexpr int kWidth = kWidestBytes / sizeof(T);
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

  const KernelFunction<RowRange> kernel =
      n <= kWidth / 2 ? kernel_for<SymdiagKernel<T, kWidestBytes / 2>, RowRange>(isa())
                      : kernel_for<SymdiagKernel<T, kWidestBytes>, RowRange>(isa());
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
                 Scratch sums(sum_count(n) * sizeof(T));
                 RowRange rows{first_row_from(first), first_row_from(last), sums.data()};
                 kernel(&operands, rows);
               });
}

}  // namespace

void run(hl_context& context, const detail::SymdiagProduct& job) {
  job.y.dtype == HL_F32 ? multiply<float>(context, job) : multiply<double>(context, job);
}

}  // namespace hl::cpu
