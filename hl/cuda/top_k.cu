// Top-k by row. The kernels:
//   short rows  a few threads hold a row in registers, and take its best k times;
//   long rows   a warp keeps a sorted list of k, and looks closely only at what may enter it. A few
//               rows are cut into parts, whose lists are the rows of the next launch;
//   large k     CUB sorts the rows.

#include <algorithm>

#include "hl/cuda/each_index.cuh"
#include "hl/cuda/pack.cuh"
#include "hl/ops/device_ops.h"
#include "hl/ops/rank.h"
#include "hl/runtime/context.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::rank_of;
using detail::rank_t;

// The elements that a thread holds of a short row.
constexpr int kHeld = 8;
// The packs that a thread loads in one round of a long row.
constexpr int kRoundPacks = 4;
// A thread's share of a list that is longer than a warp.
constexpr int kMostListed = 4;
// A part of a row has at least this many rounds, and this many elements for each result.
constexpr int64_t kLeastPartRounds = 4;
constexpr int64_t kLeastPartPerResult = 64;
// Rows are sorted in batches of this many elements, at 24 bytes each.
constexpr int64_t kSortedElements = int64_t{1} << 23;

constexpr uint32_t kWholeWarp = ~0U;

template <class T>
struct TopKArgs {
  T* values;
  int64_t values_ld;
  int* indices;
  int64_t indices_ld;
  const T* x;
  int64_t ld;
  const int* origins;  // If x holds the parts' lists: the column that each of its elements had.
  uint32_t rows;
  uint32_t cols;
  uint32_t k;
  int log_lanes;   // For short rows: 2^log_lanes threads share one.
  uint32_t parts;  // For long rows.
  uint32_t part_rounds;

  /// A column past the end pads the last part's list, where it comes after every true element.
  __device__ HL_INLINE void save(int64_t row, uint32_t position, uint32_t col) const {
    const int64_t at = row * ld + col;
    const bool real = col < cols;
    values[row * values_ld + position] = real ? x[at] : T(lowest<T>);
    indices[row * indices_ld + position] =
        real && origins != nullptr ? origins[at] : static_cast<int>(col);
  }
};

template <class T>
__global__ void __launch_bounds__(kBlockThreads) short_top_k_kernel(const TopKArgs<T> args) {
  using Rank = rank_t<T>;
  const int64_t thread = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  const int64_t row = thread >> args.log_lanes;
  const uint32_t lanes = 1U << args.log_lanes;
  const uint32_t lane = threadIdx.x & (lanes - 1);
  const int first_step = (1 << args.log_lanes) / 2;
  // Threads without a row stay, for the shuffles.
  const uint32_t cols = row < args.rows ? args.cols : 0;
  const T* x = args.x + row * args.ld;
  wait_for_previous_kernel();

  T loaded[kHeld] = {};
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    if (lane + i * lanes < cols) loaded[i] = x[lane + i * lanes];
  }
  Rank ranks[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    ranks[i] = lane + i * lanes < cols ? rank_of<compute_t<T>>(loaded[i]) : 0;
  }

  // Each thread keeps one result, so that the threads of a row save theirs together.
  uint32_t kept = 0;
  for (uint32_t position = 0; position < args.k; ++position) {
    Rank best = 0;
#pragma unroll
    for (const Rank rank : ranks) best = ::max(best, rank);
    for (int step = first_step; step > 0; step /= 2) {
      best = ::max(best, __shfl_xor_sync(kWholeWarp, best, step));
    }
    uint32_t col = ~0U;
#pragma unroll
    for (int i = kHeld - 1; i >= 0; --i) col = ranks[i] == best ? lane + i * lanes : col;
    for (int step = first_step; step > 0; step /= 2) {
      col = ::min(col, __shfl_xor_sync(kWholeWarp, col, step));
    }
#pragma unroll
    for (int i = 0; i < kHeld; ++i) ranks[i] = lane + i * lanes == col ? 0 : ranks[i];

    const uint32_t turn = position & (lanes - 1);
    if (turn == lane) kept = col;
    if ((turn == lanes - 1 || position == args.k - 1) && lane <= turn && cols > 0) {
      args.save(row, position - turn + lane, kept);
    }
  }
}

__device__ HL_INLINE int lowest_bit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }

template <class Rank>
struct Entry {
  Rank rank;
  uint32_t col;

  __device__ HL_INLINE bool beats(Entry other) const {
    if constexpr (sizeof(Rank) == 4) {
      return (uint64_t{rank} << 32 | other.col) > (uint64_t{other.rank} << 32 | col);
    } else {
      return rank > other.rank || (rank == other.rank && col < other.col);
    }
  }

  __device__ HL_INLINE Entry of_lane(int lane) const {
    return {__shfl_sync(kWholeWarp, rank, lane), __shfl_sync(kWholeWarp, col, lane)};
  }
};

/// A warp's best k entries in order, Count in each thread. Unbeatable entries come before them, so
/// that the k-th is the last thread's last.
template <class Rank, int Count>
class WarpList {
 public:
  __device__ HL_INLINE WarpList(int lane, int k)
      : lane_(lane), first_(lane * Count + k - kWarpThreads * Count), last_{0, ~0U} {
#pragma unroll
    for (int i = 0; i < Count; ++i) own_[i] = first_ + i < 0 ? Entry<Rank>{~Rank{0}, 0} : last_;
  }

  __device__ HL_INLINE Rank last_rank() const { return last_.rank; }

  /// Each thread offers one entry.
  __device__ HL_INLINE void offer(Entry<Rank> own) {
    for (uint32_t waiting = __ballot_sync(kWholeWarp, own.beats(last_)); waiting != 0;) {
      insert(own.of_lane(lowest_bit(waiting)));
      waiting &= (waiting - 1) & __ballot_sync(kWholeWarp, own.beats(last_));
    }
  }

  /// Calls save(position, col) for this thread's entries.
  template <class Save>
  __device__ HL_INLINE void for_each_own(Save save) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (first_ + i >= 0) save(first_ + i, own_[i].col);
    }
  }

 private:
  __device__ HL_INLINE void insert(Entry<Rank> entry) {
    Entry<Rank> before = own_[Count - 1].of_lane(lane_ - 1);
    bool before_moves = lane_ > 0 && entry.beats(before);
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const Entry<Rank> old = own_[i];
      const bool moves = entry.beats(old);
      if (moves) own_[i] = before_moves ? before : entry;
      before = old;
      before_moves = moves;
    }
    last_ = own_[Count - 1].of_lane(kWarpThreads - 1);
  }

  int lane_;
  int first_;  // The position of own_[0] among the k.
  Entry<Rank> last_;
  Entry<Rank> own_[Count];
};

/// The k-th highest of the warp's ranks, by a bitonic sort.
template <class Rank>
__device__ HL_INLINE Rank kth_highest(Rank rank, int lane, int k) {
#pragma unroll
  for (int run = 2; run <= kWarpThreads; run *= 2) {
#pragma unroll
    for (int step = run / 2; step > 0; step /= 2) {
      const Rank other = __shfl_xor_sync(kWholeWarp, rank, step);
      rank = ((lane & run) == 0) == ((lane & step) == 0) ? ::max(rank, other) : ::min(rank, other);
    }
  }
  return __shfl_sync(kWholeWarp, rank, k - 1);
}

/// A thread's elements of one round: aligned packs, a warp's width apart.
template <class T>
class RoundValues {
 public:
  using Real = compute_t<T>;
  static constexpr int kWidth = kPackBytes / sizeof(T);
  static constexpr int kPackStep = kWarpThreads * kWidth;
  static constexpr int kCols = kRoundPacks * kPackStep;

  /// Columns before the row have wrapped around, so they too are `cols` or more. All such hold
  /// -inf.
  __device__ HL_INLINE RoundValues(const T* row, uint32_t cols, uint32_t first) : first_(first) {
    constexpr uint32_t kSpan = kCols - kPackStep + kWidth;
    if (__all_sync(kWholeWarp, first < cols && first + kSpan <= cols) != 0) {
#pragma unroll
      for (int i = 0; i < kRoundPacks; ++i) packs_[i] = load(row + first + i * kPackStep);
      return;
    }
#pragma unroll
    for (int i = 0; i < kRoundPacks; ++i) {
      const uint32_t col = first + i * kPackStep;
      packs_[i] = col < cols && col + kWidth <= cols ? load(row + col) : load_edge(row, cols, col);
    }
  }

  __device__ HL_INLINE Real largest() const {
    Real result = lowest<Real>;
#pragma unroll
    for (const Packed& pack : packs_) {
      const auto values = pack.widen();
#pragma unroll
      for (const Real value : values.at) result = hl::max(result, value);
    }
    return result;
  }

  /// A bit for each slot whose value is not below the bound.
  __device__ HL_INLINE uint32_t slots_from(Real bound) const {
    uint32_t slots = 0;
#pragma unroll
    for (int i = 0; i < kRoundPacks; ++i) {
      const auto values = packs_[i].widen();
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        if (!(values.at[j] < bound)) slots |= 1U << (i * kWidth + j);
      }
    }
    return slots;
  }

  __device__ HL_INLINE uint32_t col_of(uint32_t slot) const {
    return first_ + slot / kWidth * kPackStep + slot % kWidth;
  }

 private:
  using Packed = Pack<T, kWidth>;

  __device__ HL_INLINE static Packed load(const T* address) {
    return Packed::load(reinterpret_cast<const char*>(address));
  }

  __device__ HL_INLINE static Packed load_edge(const T* row, uint32_t cols, uint32_t col) {
    Values<T, kWidth> values;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) values.at[j] = col + j < cols ? row[col + j] : T(lowest<T>);
    return detail::bit_cast<Packed>(values);
  }

  uint32_t first_;
  Packed packs_[kRoundPacks];
};

template <class T, int Listed>
__global__ void __launch_bounds__(kBlockThreads) long_top_k_kernel(const TopKArgs<T> args) {
  using Rank = rank_t<T>;
  using Round = RoundValues<T>;
  const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
  const uint32_t warp = blockIdx.x * (kBlockThreads / kWarpThreads) + threadIdx.x / kWarpThreads;
  const uint32_t row = warp / args.parts;
  const uint32_t part = warp % args.parts;
  if (row >= args.rows) return;
  const T* x = args.x + row * args.ld;
  // Positions count from the start of the pack that holds the row's first element.
  const uint32_t lead = reinterpret_cast<uintptr_t>(x) % kPackBytes / sizeof(T);
  const uint32_t begin = part * args.part_rounds * Round::kCols;
  const uint32_t end = ::min(begin + args.part_rounds * Round::kCols, args.cols + lead);
  const auto k = static_cast<int>(args.k);
  WarpList<Rank, Listed> list(lane, k);
  wait_for_previous_kernel();

  for (uint32_t start = begin; start < end; start += Round::kCols) {
    const Round round(x, args.cols, start + lane * Round::kWidth - lead);
    // A tie loses to the list, whose columns are earlier.
    const Rank highest = rank_of(round.largest());
    const int hopeful = __popc(__ballot_sync(kWholeWarp, highest > list.last_rank()));
    if (hopeful == 0) continue;
    const Rank least = hopeful > k ? kth_highest(highest, lane, k) : list.last_rank();
    uint32_t slots = round.slots_from(detail::value_of_rank<compute_t<T>>(least));
    for (; __any_sync(kWholeWarp, slots != 0) != 0; slots &= slots - 1) {
      // Picking a register by its number would take longer than reading the cache.
      const uint32_t col = slots != 0 ? round.col_of(lowest_bit(slots)) : ~0U;
      list.offer(col < args.cols ? Entry<Rank>{rank_of<compute_t<T>>(x[col]), col}
                                 : Entry<Rank>{0, ~0U});
    }
  }
  list.for_each_own([&](int position, uint32_t col) { args.save(row, part * k + position, col); });
}

template <class T>
void select_in_short_rows(const char* function, TopKArgs<T> args) {
  while (uint32_t{kHeld} << args.log_lanes < args.cols) ++args.log_lanes;
  const int64_t blocks = ceil_div(int64_t{args.rows} << args.log_lanes, kBlockThreads);
  launch(function, short_top_k_kernel<T>, {narrow(blocks), 1, kBlockThreads}, args);
}

template <class T>
void select_in_long_rows(const char* function, hl_context& context, TopKArgs<T> args) {
  using Round = RoundValues<T>;
  const int64_t rounds = ceil_div(int64_t{args.cols} + Round::kWidth - 1, Round::kCols);
  const int64_t warps = device_facts(function).resident_threads() / kWarpThreads;
  const int64_t least_rounds =
      std::max(kLeastPartRounds, ceil_div(kLeastPartPerResult * args.k, Round::kCols));
  const int64_t wanted_parts =
      std::max<int64_t>(std::min(warps / 2 / args.rows, rounds / least_rounds), 1);
  args.part_rounds = narrow(ceil_div(rounds, wanted_parts));
  args.parts = narrow(ceil_div(rounds, args.part_rounds));

  auto* kernel =
      args.k <= kWarpThreads ? long_top_k_kernel<T, 1> : long_top_k_kernel<T, kMostListed>;
  const int64_t threads = int64_t{args.rows} * args.parts * kWarpThreads;
  const Grid grid{narrow(ceil_div(threads, kBlockThreads)), 1, kBlockThreads};
  if (args.parts == 1) return launch(function, kernel, grid, args);

  // Among equal values, the lists' order is that of the columns.
  const int64_t listed = int64_t{args.parts} * args.k;
  const int64_t total = args.rows * listed;
  const int64_t values_bytes = detail::round_up(total * int64_t{sizeof(T)}, kPackBytes);
  const detail::Temporary lists(function, context, values_bytes + total * sizeof(int));
  TopKArgs<T> of_parts = args;
  args.x = of_parts.values = reinterpret_cast<T*>(lists.data());
  args.origins = of_parts.indices = reinterpret_cast<int*>(lists.data() + values_bytes);
  args.ld = of_parts.values_ld = of_parts.indices_ld = listed;
  args.cols = narrow(listed);
  launch(function, kernel, grid, of_parts);
  select_in_long_rows(function, context, args);
}

/// A batch of rows is sorted as one array, by row and then by falling rank. A 64-bit rank leaves no
/// room for the row, which then has a second sort. The values are positions in the batch.
template <class T>
struct SortSteps {
  enum Step { kMakeKeys, kKeyByRow, kSave };

  TopKArgs<T> args;
  int64_t first_row;
  detail::SortArrays arrays;
  Step step;

  __device__ void operator()(int64_t index) const {
    const auto i = static_cast<uint32_t>(index);
    if (step == kMakeKeys) {
      const uint32_t row = i / args.cols;
      const uint64_t falling =
          ~rank_of<compute_t<T>>(args.x[(first_row + row) * args.ld + i % args.cols]);
      arrays.keys[0][i] = sizeof(T) == 8 ? falling : uint64_t{row} << 32 | falling;
      arrays.values[0][i] = i;
    } else if (step == kKeyByRow) {
      arrays.keys[0][i] = arrays.values[0][i] / args.cols;
    } else {
      const uint32_t row_start = i / args.k * args.cols;
      const uint32_t position = i % args.k;
      args.save(first_row + i / args.k, position,
                arrays.values[0][row_start + position] - row_start);
    }
  }
};

template <class T>
void select_by_sorting(const char* function, hl_context& context, const TopKArgs<T>& args) {
  const int64_t batch_rows = std::clamp<int64_t>(kSortedElements / args.cols, 1, args.rows);
  const int64_t room = batch_rows * args.cols;
  const detail::Temporary memory(function, context,
                                 2 * room * (sizeof(uint64_t) + sizeof(uint32_t)));
  auto* keys = reinterpret_cast<uint64_t*>(memory.data());
  auto* values = reinterpret_cast<uint32_t*>(keys + 2 * room);
  SortSteps<T> steps{args, 0, {{keys, keys + room}, {values, values + room}}, {}};
  const auto run_step = [&](auto step, int64_t count) {
    steps.step = step;
    for_each_index(function, count, steps);
  };
  // A widened 16-bit value has no bits below these.
  constexpr int kFirstBit = is_16_bit_v<T> ? (std::is_same_v<T, half> ? 13 : 16) : 0;
  for (; steps.first_row < args.rows; steps.first_row += batch_rows) {
    const int64_t rows = std::min(batch_rows, args.rows - steps.first_row);
    const uint32_t count = narrow(rows * args.cols);
    const int row_bits = rows > 1 ? 64 - __builtin_clzll(rows - 1) : 0;
    run_step(steps.kMakeKeys, count);
    run(context, detail::PairSort{function, steps.arrays, count, kFirstBit,
                                  sizeof(T) == 8 ? 64 : 32 + row_bits});
    if (sizeof(T) == 8 && rows > 1) {
      run_step(steps.kKeyByRow, count);
      run(context, detail::PairSort{function, steps.arrays, count, 0, row_bits});
    }
    run_step(steps.kSave, rows * args.k);
  }
}

}  // namespace

void run(hl_context& context, const detail::TopK& job) {
  detail::with_floating_type(job.x.dtype, [&](auto element) {
    using T = decltype(element);
    TopKArgs<T> args{};
    args.values = static_cast<T*>(job.values.data);
    args.values_ld = job.values.ld;
    args.indices = static_cast<int*>(job.indices.data);
    args.indices_ld = job.indices.ld;
    args.x = static_cast<const T*>(job.x.data);
    args.ld = job.x.ld;
    args.rows = narrow(job.x.rows);
    args.cols = narrow(job.x.cols);
    args.k = narrow(job.values.cols);
    if (args.cols <= kHeld * kWarpThreads) return select_in_short_rows(job.function, args);
    if (args.k > kMostListed * kWarpThreads) return select_by_sorting(job.function, context, args);
    select_in_long_rows(job.function, context, args);
  });
}

}  // namespace hl::gpu
