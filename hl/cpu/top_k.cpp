// Top-k by row. A vector scan passes over what cannot beat the k best so far, and the rest goes
// through a sorted list if k is small, or else the standard library's selection.

#include <algorithm>
#include <functional>
#include <vector>

#include "hl/cpu/top_k_kernel.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {
namespace {

// Up to this k, a list that is sorted without branches beats selecting.
constexpr size_t kMostListed = 16;
// A row is shared among threads only in parts of this many times k, or longer.
constexpr int64_t kLeastPartPerResult = 64;

// The k best of what it is given. An entry is a rank above an inverted column: larger is better.
template <class Real>
class Best {
 public:
  using Rank = detail::rank_t<Real>;
  using Entry = std::conditional_t<sizeof(Rank) == 4, uint64_t, __uint128_t>;

  static Entry entry_of(Real value, int64_t col) {
    return Entry{detail::rank_of(value)} << 32 | ~static_cast<uint32_t>(col);
  }
  static int col_of(Entry entry) { return static_cast<int>(~static_cast<uint32_t>(entry)); }

  explicit Best(size_t k) : k_(k) {}

  void clear() {
    entries_.assign(k_ <= kMostListed ? k_ : 0, 0);
    cut_ = 0;
  }

  void add(Entry entry) {
    if (k_ > kMostListed) {
      entries_.push_back(entry);
      if (entries_.size() == 2 * k_) select();
      return;
    }
    for (Entry& listed : entries_) {
      const Entry other = listed;
      listed = other > entry ? other : entry;
      entry = other > entry ? entry : other;
    }
    cut_ = entries_.back();
  }

  /// A later column needs more than this to be among the best. NaN until k are known.
  Real bound() const { return detail::value_of_rank<Real>(static_cast<Rank>(cut_ >> 32)); }

  /// Best first. At least k must have been added.
  const std::vector<Entry>& sorted() {
    if (k_ > kMostListed) {
      select();
      std::ranges::sort(entries_, std::greater<>());
    }
    return entries_;
  }

 private:
  void select() {
    const auto last = entries_.begin() + static_cast<ptrdiff_t>(k_ - 1);
    std::nth_element(entries_.begin(), last, entries_.end(), std::greater<>());
    entries_.resize(k_);
    cut_ = entries_.back();
  }

  size_t k_;
  std::vector<Entry> entries_;
  Entry cut_ = 0;
};

template <class T>
class RowSelector {
 public:
  using Kept = Best<compute_t<T>>;
  using Entries = std::vector<typename Kept::Entry>;

  explicit RowSelector(const detail::TopK& job) : job_(job), best_(job.values.cols) {}

  /// The best of at least k columns.
  const Entries& select(int64_t row, int64_t begin, int64_t end) {
    best_.clear();
    Scan<T> scan{row_of<const T>(job_.x, row), begin, end, 0, 0};
    for (; end - scan.col >= kLanes; scan.col += kLanes) {
      scan.bound = best_.bound();
      kernel_(nullptr, scan);
      if (scan.found == 0) break;
      for (; scan.found != 0; scan.found &= scan.found - 1) {
        const int64_t col = scan.col + __builtin_ctz(scan.found);
        best_.add(Kept::entry_of(scan.row[col], col));
      }
    }
    for (int64_t col = scan.col; col < end; ++col) best_.add(Kept::entry_of(scan.row[col], col));
    return best_.sorted();
  }

  const Entries& merge(const Entries* parts, int64_t count) {
    best_.clear();
    for (int64_t part = 0; part < count; ++part) {
      for (const auto entry : parts[part]) best_.add(entry);
    }
    return best_.sorted();
  }

  void save(int64_t row, const Entries& entries) const {
    const T* x = row_of<const T>(job_.x, row);
    T* values = row_of<T>(job_.values, row);
    int* indices = row_of<int>(job_.indices, row);
    for (const auto entry : entries) {
      *values++ = x[Kept::col_of(entry)];
      *indices++ = Kept::col_of(entry);
    }
  }

 private:
  template <class U>
  static U* row_of(const hl_view& view, int64_t row) {
    return static_cast<U*>(view.data) + row * view.ld;
  }

  const detail::TopK& job_;
  Kept best_;
  KernelFunction<Scan<T>> kernel_ = kernel_for<ScanKernel<T>, Scan<T>>(isa());
};

template <class T>
void top_k(const detail::TopK& job) {
  const int64_t rows = job.x.rows;
  const int64_t cols = job.x.cols;
  const int workers = workers_for(rows * cols * int64_t{sizeof(T)});
  const int64_t parts = std::min<int64_t>(workers, cols / (kLeastPartPerResult * job.values.cols));
  if (rows >= 4 * workers || parts <= 1) {
    return parallel_for(workers, rows, [&](int /*worker*/, int64_t row, int64_t end) {
      RowSelector<T> selector(job);
      for (; row < end; ++row) selector.save(row, selector.select(row, 0, cols));
    });
  }
  std::vector<typename RowSelector<T>::Entries> found(rows * parts);
  parallel_for(workers, rows * parts, [&](int /*worker*/, int64_t task, int64_t end) {
    RowSelector<T> selector(job);
    for (; task < end; ++task) {
      const int64_t part = task % parts;
      found[task] = selector.select(task / parts, cols * part / parts, cols * (part + 1) / parts);
    }
  });
  RowSelector<T> selector(job);
  for (int64_t row = 0; row < rows; ++row) {
    selector.save(row, selector.merge(&found[row * parts], parts));
  }
}

}  // namespace

void run(hl_context& /*context*/, const detail::TopK& job) {
  detail::with_floating_type(job.x.dtype, [&](auto element) { top_k<decltype(element)>(job); });
}

}  // namespace hl::cpu
