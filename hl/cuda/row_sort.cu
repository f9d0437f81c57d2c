// Sorts rows by CUB, in one of three ways. Short rows are merge-sorted several to a block. Very
// long rows of bare numbers go to the radix sort as they are. The rest go to it in batches, as keys
// that start with their row, beside their positions.

#include <algorithm>
#include <cub/block/block_merge_sort.cuh>

#include "hl/core/math.h"
#include "hl/cuda/each_index.cuh"
#include "hl/cuda/sort.h"
#include "hl/ops/device_ops.h"
#include "hl/ops/sort_key.h"
#include "hl/runtime/context.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::element_of;
using detail::RowSort;
using detail::SortOrder;
using detail::Temporary;

// It bounds the scratch memory, and the bits that rows add to the keys.
constexpr int64_t kBatchElements = int64_t{1} << 25;
// A row this long fills the device by itself.
constexpr int64_t kLoneRow = int64_t{1} << 21;

// Elements of any size, which are only moved. A batch counts them row after row.
struct Elements {
  hl_view view;
  int size;
  Divisor cols;

  __device__ HL_INLINE uint64_t get(uint32_t position) const {
    if (size == 2) return at<uint16_t>(position);
    return size == 4 ? at<uint32_t>(position) : at<uint64_t>(position);
  }

  __device__ HL_INLINE void set(uint32_t position, uint64_t bits) const {
    if (size == 2) at<uint16_t>(position) = static_cast<uint16_t>(bits);
    if (size == 4) at<uint32_t>(position) = static_cast<uint32_t>(bits);
    if (size == 8) at<uint64_t>(position) = bits;
  }

  template <class Word>
  __device__ HL_INLINE Word& at(uint32_t position) const {
    const uint32_t row = cols.divide(position);
    return element_of<Word>(view, row, position - row * cols.value);
  }

  __device__ HL_INLINE bool exist() const { return view.data != nullptr; }
};

// Rows of the job, with fewer than 2^31 elements.
struct Batch {
  Batch(const RowSort& job, int64_t first_row, int64_t rows)
      : cols(Divisor::of(narrow(job.keys.cols))),
        count(narrow(rows * job.keys.cols)),
        keys(part(job.keys, first_row)),
        sorted_keys(part(job.sorted_keys, first_row)),
        indices(part(job.indices, first_row)),
        values(part(job.values, first_row)),
        sorted_values(part(job.sorted_values, first_row)) {}

  Elements part(const hl_view& view, int64_t first_row) const {
    if (view.data == nullptr) return {view, 0, cols};
    return {detail::block_of(view, first_row, 0, 1, view.cols), detail::size_of(view.dtype), cols};
  }

  __device__ HL_INLINE uint32_t column_of(uint32_t position) const {
    return position - cols.divide(position) * cols.value;
  }

  Divisor cols;
  uint32_t count;
  Elements keys;
  Elements sorted_keys;
  Elements indices;
  Elements values;
  Elements sorted_values;
};

// ---- Short rows ----

constexpr int kTileItems = 9;  // Odd, so that a thread's items are in different banks.
constexpr int kPlaceBits = 12;
constexpr uint32_t kPlaces = (1U << kPlaceBits) - 1;

// Orders a tile's elements by their row, their key, and their place in the tile.
template <class Word>
struct TileItem {
  uint64_t bits;

  __device__ HL_INLINE static TileItem of(uint64_t row, uint64_t key, uint32_t place) {
    return {(row << 32 | key) << kPlaceBits | place};
  }
  __device__ HL_INLINE uint32_t place() const { return bits & kPlaces; }
  __device__ HL_INLINE bool operator<(const TileItem& other) const { return bits < other.bits; }
};

template <>
struct TileItem<uint64_t> {
  uint32_t row_and_place;
  uint32_t key_high;
  uint32_t key_low;

  __device__ HL_INLINE static TileItem of(uint32_t row, uint64_t key, uint32_t place) {
    return {row << kPlaceBits | place, static_cast<uint32_t>(key >> 32),
            static_cast<uint32_t>(key)};
  }
  __device__ HL_INLINE uint32_t place() const { return row_and_place & kPlaces; }
  __device__ HL_INLINE bool operator<(const TileItem& other) const {
    const uint64_t own = uint64_t{row_and_place >> kPlaceBits} << 32 | key_high;
    const uint64_t others = uint64_t{other.row_and_place >> kPlaceBits} << 32 | other.key_high;
    return own != others ? own < others
                         : (uint64_t{key_low} << 32 | row_and_place) <
                               (uint64_t{other.key_low} << 32 | other.row_and_place);
  }
};

struct Less {
  template <class Item>
  __device__ HL_INLINE bool operator()(const Item& a, const Item& b) const {
    return a < b;
  }
};

template <class Word>
struct TileArgs {
  Batch batch;
  SortOrder<Word> order;
  uint32_t tile;  // The elements of a block's whole rows.
};

// A block reads all that it needs of a matrix before it writes that matrix's twin.
template <class Word, int Threads>
__global__ void __launch_bounds__(Threads) sort_tiles_kernel(const TileArgs<Word> args) {
  using Item = TileItem<Word>;
  using Sort = cub::BlockMergeSort<Item, Threads, kTileItems>;
  static_assert(Threads * kTileItems <= kPlaces);
  __shared__ union {
    typename Sort::TempStorage sort;
    uint16_t sources[Threads * kTileItems];
  } shared;
  const Batch& batch = args.batch;
  const uint32_t first = blockIdx.x * args.tile;
  const uint32_t count = ::min(args.tile, batch.count - first);
  wait_for_previous_kernel();

  // Places past the end repeat the last element, in a row that comes after all others.
  Item items[kTileItems];
#pragma unroll
  for (int i = 0; i < kTileItems; ++i) {
    const uint32_t place = threadIdx.x + i * Threads;
    const Word bits = batch.keys.template at<Word>(first + ::min(place, count - 1));
    items[i] = Item::of(place < count ? batch.cols.divide(place) : kPlaces, args.order.key_of(bits),
                        place);
  }
  Sort(shared.sort).Sort(items, Less{});
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kTileItems; ++i)
    shared.sources[threadIdx.x * kTileItems + i] = items[i].place();
  __syncthreads();

  const auto permute = [&](const Elements& to, const Elements& from) {
    if (!to.exist()) return;
    uint64_t moved[kTileItems];
#pragma unroll
    for (int i = 0; i < kTileItems; ++i) {
      moved[i] = from.get(first + shared.sources[::min(threadIdx.x + i * Threads, count - 1)]);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kTileItems; ++i) {
      const uint32_t place = threadIdx.x + i * Threads;
      if (place < count) to.set(first + place, moved[i]);
    }
  };
  permute(batch.sorted_keys, batch.keys);
  permute(batch.sorted_values, batch.values);
  if (!batch.indices.exist()) return;
  for (uint32_t place = threadIdx.x; place < count; place += Threads) {
    batch.indices.template at<uint32_t>(first + place) = batch.column_of(shared.sources[place]);
  }
}

// The fewer elements a block sorts together, the fewer merges each goes through.
template <class Word, int Threads>
bool sort_if_short(const char* function, const Batch& batch, SortOrder<Word> order) {
  const uint32_t rows = Threads * kTileItems / batch.cols.value;
  if (rows == 0) return false;
  TileArgs<Word> args{batch, order, rows * batch.cols.value};
  launch(function, sort_tiles_kernel<Word, Threads>,
         {narrow(ceil_div(batch.count, args.tile)), 1, Threads}, args);
  return true;
}

// ---- Batches of long rows ----

// A 64-bit key leaves no room for its row.
template <class Word, class Key>
struct MakeKeys {
  Batch batch;
  SortOrder<Word> order;
  Key* keys;
  uint32_t* positions;

  __device__ HL_INLINE void operator()(int64_t i) const {
    const auto position = static_cast<uint32_t>(i);
    Key key = order.key_of(batch.keys.template at<Word>(position));
    if constexpr (sizeof(Key) > sizeof(Word))
      key |= Key{batch.cols.divide(position)} << 8 * sizeof(Word);
    keys[i] = key;
    positions[i] = position;
  }
};

struct MakeRowKeys {
  Divisor cols;
  uint32_t* keys;
  const uint32_t* positions;

  __device__ HL_INLINE void operator()(int64_t i) const { keys[i] = cols.divide(positions[i]); }
};

// With no positions, a copy.
struct Permute {
  Elements to;
  Elements from;
  const uint32_t* positions;

  __device__ HL_INLINE void operator()(int64_t i) const {
    const auto position = static_cast<uint32_t>(i);
    to.set(position, from.get(positions != nullptr ? positions[i] : position));
  }
};

struct StoreColumns {
  Batch batch;
  const uint32_t* positions;

  __device__ HL_INLINE void operator()(int64_t i) const {
    batch.indices.at<uint32_t>(static_cast<uint32_t>(i)) = batch.column_of(positions[i]);
  }
};

template <class Word, class Key>
void sort_batch(const char* function, hl_context& context, const Batch& batch,
                SortOrder<Word> order, int row_bits) {
  const uint32_t count = batch.count;
  const int64_t slots = detail::round_up(count, kBlockThreads);
  const Temporary memory(function, context, 2 * slots * (sizeof(Key) + sizeof(uint32_t)));
  auto* first_key = reinterpret_cast<Key*>(memory.data());
  auto* first_position = reinterpret_cast<uint32_t*>(first_key + 2 * slots);
  Key* keys[] = {first_key, first_key + slots};
  uint32_t* positions[] = {first_position, first_position + slots};
  for_each_index(function, count, MakeKeys<Word, Key>{batch, order, keys[0], positions[0]});
  constexpr int kKeyBits = 8 * sizeof(Word);
  sort_pairs(function, context, keys, positions, count, 0, std::min(kKeyBits + row_bits, 64));
  if (kKeyBits == 64 && row_bits > 0) {
    uint32_t* rows[] = {reinterpret_cast<uint32_t*>(keys[0]), reinterpret_cast<uint32_t*>(keys[1])};
    for_each_index(function, count, MakeRowKeys{batch.cols, rows[0], positions[0]});
    sort_pairs(function, context, rows, positions, count, 0, row_bits);
  }

  // The keys' memory is free again, and holds a batch of any type.
  const auto permute = [&](const Elements& to, const Elements& from) {
    if (to.view.data == nullptr) return;
    const Elements spare{{first_key, 0, 0, batch.cols.value, to.view.dtype}, to.size, batch.cols};
    const bool in_place = to.view.data == from.view.data;
    for_each_index(function, count, Permute{in_place ? spare : to, from, positions[0]});
    if (in_place) for_each_index(function, count, Permute{to, spare, nullptr});
  };
  permute(batch.sorted_keys, batch.keys);
  permute(batch.sorted_values, batch.values);
  if (batch.indices.view.data != nullptr)
    for_each_index(function, count, StoreColumns{batch, positions[0]});
}

// ---- Very long rows of bare numbers ----

enum class Move {
  arrange,  // Puts the NaNs last, and the numbers in the order that was asked for.
  // These two do the same in place, for an ascending row. Unless a NaN leads it, they only pass its
  // first element on.
  out_if_needed,
  back_if_needed,
};

template <class T>
struct MoveArgs {
  T* to;
  const T* from;  // As sort_numbers() leaves it.
  uint32_t count;
  bool descending;
  Move move;
};

// The first of the elements for which `after` holds, as it does for all that follow.
template <class T, class After>
__device__ HL_INLINE uint32_t first_where(const T* x, uint32_t count, After after) {
  if (after(x[0])) return 0;
  if (!after(x[count - 1])) return count;
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = low + (count - low) / 2;
    after(x[middle]) ? count = middle : low = middle + 1;
  }
  return low;
}

template <class T>
__global__ void __launch_bounds__(kBlockThreads) move_kernel(const MoveArgs<T> args) {
  using Signed = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  const auto leads = [](T x) { return hl::isnan(x) && detail::bit_cast<Signed>(x) < 0; };
  wait_for_previous_kernel();
  uint32_t count = args.count;
  uint32_t leading = 0;
  uint32_t numbers = count;
  if (args.move != Move::arrange && !leads(args.from[0])) {
    count = 1;
  } else if (args.move != Move::out_if_needed) {
    leading = first_where(args.from, count, [&](T x) { return !leads(x); });
    numbers =
        first_where(args.from, count, [&](T x) { return hl::isnan(x) && !leads(x); }) - leading;
  }
#pragma unroll 4
  for (uint32_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < count;
       i += gridDim.x * kBlockThreads) {
    uint32_t source = leading + (args.descending && i < numbers ? numbers - 1 - i : i);
    if (source >= args.count) source -= args.count;
    args.to[i] = args.from[source];
  }
}

template <class T>
void sort_number_rows(hl_context& context, const RowSort& job) {
  const char* function = job.function;
  const uint32_t count = narrow(job.keys.cols);
  const Temporary memory(function, context, size_t{count} * sizeof(T));
  T* spare = reinterpret_cast<T*>(memory.data());
  const uint32_t blocks = narrow(device_facts(function).resident_threads() / kBlockThreads);
  const auto move = [&](T* to, const T* from, Move how) {
    MoveArgs<T> args{to, from, count, job.descending, how};
    launch(function, move_kernel<T>, {blocks, 1, kBlockThreads}, args);
  };
  for (int64_t row = 0; row < job.keys.rows; ++row) {
    const T* x = &element_of<T>(job.keys, row, 0);
    T* out = &element_of<T>(job.sorted_keys, row, 0);
    const bool direct = !job.descending && x != out;
    sort_numbers(function, context, direct ? out : spare, x, count);
    if (!direct) {
      move(out, spare, Move::arrange);
    } else if (std::is_floating_point_v<T>) {
      move(spare, out, Move::out_if_needed);
      move(out, spare, Move::back_if_needed);
    }
  }
}

template <class Word>
void sort_rows(hl_context& context, const RowSort& job) {
  const char* function = job.function;
  const SortOrder<Word> order(job.keys.dtype, job.descending);
  const int64_t batch_rows = std::max<int64_t>(kBatchElements / job.keys.cols, 1);
  for (int64_t row = 0; row < job.keys.rows; row += batch_rows) {
    const int64_t rows = std::min(batch_rows, job.keys.rows - row);
    const Batch batch(job, row, rows);
    if (sort_if_short<Word, 2 * kWarpThreads>(function, batch, order) ||
        sort_if_short<Word, kBlockThreads>(function, batch, order)) {
      continue;
    }
    const auto row_bits = static_cast<int>(Divisor::of(narrow(rows)).shift);
    if constexpr (sizeof(Word) < 8) {
      if (8 * sizeof(Word) + row_bits <= 32) {
        sort_batch<Word, uint32_t>(function, context, batch, order, row_bits);
        continue;
      }
    }
    sort_batch<Word, uint64_t>(function, context, batch, order, row_bits);
  }
}

}  // namespace

void run(hl_context& context, const RowSort& job) {
  const hl_dtype dtype = job.keys.dtype;
  const int64_t least_cols = job.keys.rows == 1 ? kBlockThreads * kTileItems + 1 : kLoneRow;
  if (job.keys_only() && job.keys.cols >= least_cols) {
    if (dtype == HL_F32) return sort_number_rows<float>(context, job);
    if (dtype == HL_F64) return sort_number_rows<double>(context, job);
    if (dtype == HL_I32) return sort_number_rows<int>(context, job);
  }
  detail::with_word_type(dtype, [&](auto word) { sort_rows<decltype(word)>(context, job); });
}

}  // namespace hl::gpu
