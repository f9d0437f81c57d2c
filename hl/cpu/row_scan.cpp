// Running sums along rows. A row is cut into stretches, and each of those into runs. A result is
// the sum of the stretches before its own, of the runs before its own, and of its run so far, so
// errors do not pile up along the row, and any number of threads gives the same bits.

#include <algorithm>

#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"

namespace hl::cpu {
namespace {

using detail::ceil_div;
using detail::element_of;
using detail::RowScan;

constexpr int64_t kRun = 32;
constexpr int64_t kStretch = kRun * kRun;

// Adds up values pairwise as they come, with a level for each bit of their count.
template <class Sum>
class PairwiseTotal {
 public:
  void add(Sum value) {
    for (uint64_t carries = count_++; (carries & 1) != 0; carries >>= 1) value += levels_[--depth_];
    levels_[depth_++] = value;
  }

  Sum value() const {
    Sum total = 0;
    for (int level = depth_; level-- > 0;) total += levels_[level];
    return total;
  }

 private:
  Sum levels_[64];
  int depth_ = 0;
  uint64_t count_ = 0;
};

enum class Writes { nothing, inclusive, exclusive };

template <class Out, class In, class Sum>
struct Scanner {
  // Returns the stretch's total.
  template <Writes kWrites>
  static Sum scan(Out* out, const In* x, int64_t count, Sum before) {
    Sum runs = 0;
    for (int64_t first = 0; first < count; first += kRun) {
      const int64_t end = std::min(first + kRun, count);
      const Sum base = before + runs;
      Sum run = 0;
#pragma GCC unroll 8
      for (int64_t col = first; col < end; ++col) {
        const Sum next = run + static_cast<Sum>(x[col]);
        if (kWrites != Writes::nothing)
          out[col] = base + (kWrites == Writes::inclusive ? next : run);
        run = next;
      }
      runs += run;
    }
    return runs;
  }

  Sum stretch(int64_t row, int64_t index, Sum before, bool write) const {
    const int64_t first = index * kStretch;
    auto* chosen =
        job.scan == detail::Scan::inclusive ? scan<Writes::inclusive> : scan<Writes::exclusive>;
    return (write ? chosen : scan<Writes::nothing>)(&element_of<Out>(job.out, row, first),
                                                    &element_of<In>(job.x, row, first),
                                                    std::min(kStretch, job.x.cols - first), before);
  }

  void whole_rows(int64_t begin, int64_t end) const {
    for (int64_t row = begin; row < end; ++row) {
      PairwiseTotal<Sum> before;
      for (int64_t i = 0; i < stretches; ++i) before.add(stretch(row, i, before.value(), true));
    }
  }

  // `sums` has room for each stretch.
  void shared_rows(int workers, Sum* sums) const {
    const auto pass = [&](bool write) {
      parallel_for(workers, job.x.rows * stretches,
                   [&](int /*worker*/, int64_t begin, int64_t end) {
                     for (int64_t i = begin; i < end; ++i) {
                       sums[i] = stretch(i / stretches, i % stretches, write ? sums[i] : 0, write);
                     }
                   });
    };
    pass(false);
    for (int64_t row = 0; row < job.x.rows; ++row) {
      PairwiseTotal<Sum> before;
      Sum* own = sums + row * stretches;
      for (int64_t i = 0; i < stretches; ++i) before.add(std::exchange(own[i], before.value()));
    }
    pass(true);
  }

  const RowScan& job;
  int64_t stretches = ceil_div(job.x.cols, kStretch);
};

}  // namespace

void run(hl_context& context, const RowScan& job) {
  job.visit([&](auto out, auto in, auto sum) {
    using Sum = decltype(sum);
    const Scanner<decltype(out), decltype(in), Sum> scanner{job};
    const int64_t rows = job.x.rows;
    const int workers = workers_for(rows * job.x.cols * int64_t{sizeof(out) + sizeof(in)});
    // Sharing a row means reading it twice.
    if (2 * rows >= workers) {
      return parallel_for(workers, rows, [&](int /*worker*/, int64_t begin, int64_t end) {
        scanner.whole_rows(begin, end);
      });
    }
    const detail::Temporary sums(job.function, context, rows * scanner.stretches * sizeof(Sum));
    scanner.shared_rows(workers, reinterpret_cast<Sum*>(sums.data()));
  });
}

}  // namespace hl::cpu
