#include <cstring>

#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {
namespace {

using detail::element_of;

constexpr int64_t kLineBytes = 64;

// The processor cannot guess the next row, so the start of one further on is fetched.
template <class Word>
void gather_rows(const detail::Gather job, int64_t begin, int64_t end) {
  const int64_t bytes = job.out.cols * int64_t{sizeof(Word)};
  const int64_t fetched = std::min(bytes, tuning::kGatherAheadBytes);
  const int64_t ahead = tuning::kGatherAheadBytes / std::max(fetched, kLineBytes);
  for (int64_t row = begin; row < end; ++row) {
    const int later = job.indices.list[std::min(row + ahead, end - 1)];
    for (int64_t byte = 0; later >= 0 && later < job.x.rows && byte < fetched; byte += kLineBytes) {
      __builtin_prefetch(&element_of<Word>(job.x, later, byte / int64_t{sizeof(Word)}));
    }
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
void gather_cols_of(const detail::Gather job, int64_t first_row) {
  const int64_t line = kLineBytes / sizeof(Word);
  const bool fetches = job.x.cols <= 2 * job.out.cols && first_row + 2 * Rows <= job.x.rows;
  for (int64_t first = 0; first < job.out.cols; first += line) {
    for (int i = 0; fetches && first < job.x.cols && i < Rows; ++i) {
      __builtin_prefetch(&element_of<Word>(job.x, first_row + Rows + i, first));
    }
    for (int64_t col = first; col < std::min(first + line, job.out.cols); ++col) {
      const int index = job.indices[col];
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        element_of<Word>(job.out, first_row + i, col) =
            index >= 0 ? element_of<Word>(job.x, first_row + i, index) : 0;
      }
    }
  }
}

template <class Word>
void gather_cols(const detail::Gather job, int64_t begin, int64_t end) {
  constexpr int kRows = 4;
  int64_t row = begin;
  for (; row + kRows <= end; row += kRows) gather_cols_of<Word, kRows>(job, row);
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
