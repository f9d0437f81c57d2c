// Sorts each row by Highway's vectorised quicksort, on integer keys. Where the order of equal keys
// matters, each carries its column in its low bits.

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/ops/sort_key.h"
#include "hl/runtime/context.h"

namespace hl::cpu {
namespace {

using detail::element_of;
using detail::RowSort;
using detail::SortOrder;

// Highway takes as long for one key as for this many.
constexpr int64_t kFewKeys = 8;

template <class Key>
void sort_keys(const hwy::Sorter& sorter, Key* keys, int64_t count) {
  if (count <= kFewKeys) return std::sort(keys, keys + count);
  sorter(keys, count, hwy::SortAscending());
}

// The keys take the output's place while they are sorted.
template <class Word>
void sort_values(const RowSort& job, const hwy::Sorter& sorter, int64_t row) {
  const SortOrder<Word> order(job.keys.dtype, job.descending);
  const int64_t cols = job.keys.cols;
  const Word* x = &element_of<Word>(job.keys, row, 0);
  Word* out = &element_of<Word>(job.sorted_keys, row, 0);
#pragma omp simd
  for (int64_t col = 0; col < cols; ++col) out[col] = order.unique_key_of(x[col]);
  sort_keys(sorter, out, cols);
#pragma omp simd
  for (int64_t col = 0; col < cols; ++col) out[col] = order.bits_of(out[col]);
}

template <class Word>
using Ranked = std::conditional_t<sizeof(Word) == 8, hwy::uint128_t, uint64_t>;

uint64_t ranked(uint32_t key, uint64_t col) { return uint64_t{key} << 32 | col; }
uint64_t ranked(uint16_t key, uint64_t col) { return ranked(uint32_t{key}, col); }
hwy::uint128_t ranked(uint64_t key, uint64_t col) { return {col, key}; }
uint32_t column_of(uint64_t item) { return static_cast<uint32_t>(item); }
uint32_t column_of(const hwy::uint128_t& item) { return static_cast<uint32_t>(item.lo); }

// `spare` holds a row, for the sake of an output that is its input.
template <class Item>
void permute(const hl_view& to, const hl_view& from, int64_t row, const Item* items, void* spare) {
  if (to.data == nullptr) return;
  detail::with_word_type(from.dtype, [&](auto word) {
    using Word = decltype(word);
    const int64_t cols = from.cols;
    const Word* x = &element_of<Word>(from, row, 0);
    Word* out = &element_of<Word>(to, row, 0);
    if (x == out) x = std::copy_n(x, cols, static_cast<Word*>(spare)) - cols;
    for (int64_t col = 0; col < cols; ++col) out[col] = x[column_of(items[col])];
  });
}

template <class Word>
void sort_stably(const RowSort& job, const hwy::Sorter& sorter, int64_t row, Ranked<Word>* items) {
  const SortOrder<Word> order(job.keys.dtype, job.descending);
  const int64_t cols = job.keys.cols;
  const Word* keys = &element_of<Word>(job.keys, row, 0);
#pragma omp simd
  for (int64_t col = 0; col < cols; ++col) items[col] = ranked(order.key_of(keys[col]), col);
  sort_keys(sorter, items, cols);
  permute(job.sorted_keys, job.keys, row, items, items + cols);
  permute(job.sorted_values, job.values, row, items, items + cols);
  if (job.indices.data == nullptr) return;
  uint32_t* indices = &element_of<uint32_t>(job.indices, row, 0);
  for (int64_t col = 0; col < cols; ++col) indices[col] = column_of(items[col]);
}

}  // namespace

void run(hl_context& context, const RowSort& job) {
  // Sorting an element takes about as long as moving this many bytes.
  constexpr int64_t kBytesWorth = 64;
  const int64_t rows = job.keys.rows;
  const int64_t cols = job.keys.cols;
  const int workers = workers_for(rows * cols * kBytesWorth);
  const bool in_place = job.sorted_keys.data == job.keys.data ||
                        (job.values.data != nullptr && job.sorted_values.data == job.values.data);
  detail::with_word_type(job.keys.dtype, [&](auto word) {
    using Word = decltype(word);
    const int64_t item_bytes = sizeof(Ranked<Word>) + (in_place ? sizeof(uint64_t) : 0);
    const int64_t own_bytes = job.keys_only() ? 0 : detail::round_up(cols * item_bytes, 64);
    const detail::Temporary scratch(job.function, context,
                                    own_bytes * std::min<int64_t>(workers, rows));
    parallel_for(workers, rows, [&](int worker, int64_t begin, int64_t end) {
      const hwy::Sorter sorter;
      auto* items = reinterpret_cast<Ranked<Word>*>(scratch.data() + worker * own_bytes);
      for (int64_t row = begin; row < end; ++row) {
        job.keys_only() ? sort_values<Word>(job, sorter, row)
                        : sort_stably<Word>(job, sorter, row, items);
      }
    });
  });
}

}  // namespace hl::cpu
