#include <cstring>

#include "hl/cpu/row_fetcher.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {
namespace {

using detail::element_of;

template <class Word>
void gather_rows(const detail::Gather job, int64_t begin, int64_t end) {
  const int64_t bytes = job.out.cols * int64_t{sizeof(Word)};
  const RowFetcher x(job.x);
  for (int64_t row = begin; row < end; ++row) {
    if (row + x.ahead() < end) x.fetch(job.indices.list[row + x.ahead()]);
    Word* to = &element_of<Word>(job.out, row, 0);
    const int index = job.indices[row];
    if (index < 0) {
      std::memset(to, 0, bytes);
    } else if (job.out.cols == 1) {
      *to = element_of<Word>(job.x, index, 0);
    } else {
      std::memcpy(to, &element_of<Word>(job.x, index, 0), bytes);
    }
  }
}

// Several rows share the reading and the check of each index.
template <class Word, int Rows>
void gather_cols_of(const detail::Gather& job, int64_t first_row) {
  constexpr int64_t kLine = kLineBytes / sizeof(Word);
  const detail::Indices indices = job.indices;
  const int64_t cols = job.out.cols;
  const int64_t x_ld = job.x.ld;
  const int64_t out_ld = job.out.ld;
  const Word* x = &element_of<Word>(job.x, first_row, 0);
  Word* out = &element_of<Word>(job.out, first_row, 0);
  const auto pick = [&](int64_t col) {
    const int index = indices.list[col];
    const bool picks = __builtin_expect(indices.picks(index), true);
    if (!picks) indices.check(index, col);
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) out[i * out_ld + col] = picks ? x[i * x_ld + index] : 0;
  };
  const int64_t fetched_cols =
      job.x.cols <= 2 * cols && first_row + int64_t{2} * Rows <= job.x.rows ? job.x.cols : 0;
  int64_t col = 0;
  for (; col + kLine <= cols; col += kLine) {
    for (int i = 0; col < fetched_cols && i < Rows; ++i)
      __builtin_prefetch(x + (Rows + i) * x_ld + col, 0, 2);
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLine; ++i) pick(col + i);
  }
  for (; col < cols; ++col) pick(col);
}

template <class Word>
void gather_cols(const detail::Gather job, int64_t begin, int64_t end) {
  constexpr int kRows = 4;
  const bool fit = kRows * job.x.cols * int64_t{sizeof(Word)} <= tuning::kStageBytes;
  int64_t row = begin;
  for (; fit && row + kRows <= end; row += kRows) gather_cols_of<Word, kRows>(job, row);
  for (; row < end; ++row) gather_cols_of<Word, 1>(job, row);
}

}  // namespace

void run(hl_context& /*context*/, const detail::Gather& job) {
  detail::with_word_type(job.out.dtype, [&](auto word) {
    using Word = decltype(word);
    const auto gather = job.of == detail::Axis::row ? gather_rows<Word> : gather_cols<Word>;
    parallel_for(workers_for(2 * job.out.rows * job.out.cols * int64_t{sizeof(Word)}), job.out.rows,
                 [&](int /*worker*/, int64_t begin, int64_t end) { gather(job, begin, end); });
  });
}

}  // namespace hl::cpu
