// Transposes tile by tile, and a tile in square blocks of lanes.

#include <algorithm>

#include "hl/cpu/dispatch.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {
namespace {

using detail::ceil_div;
using TransposeTile = detail::TransposeBlock;

template <class Word>
struct TransposeKernel {
  template <class Set>
  static HL_INLINE void run(const void* /*functor*/, TransposeTile& args) {
    const auto [to_data, to_ld, from_data, from_ld, rows, cols] = args;
    auto* to = static_cast<Word*>(to_data);
    const auto* from = static_cast<const Word*>(from_data);
    if (cols < kLanes) return copy_lines(to, to_ld, 1, from, 1, from_ld, cols, rows);
    if (rows < kLanes) return copy_lines(to, 1, to_ld, from, from_ld, 1, rows, cols);
    // The last block of a side steps back to fit, and so repeats some of the one before.
    for (int64_t next_col = 0; next_col < cols; next_col += kLanes) {
      const int64_t col = std::min(next_col, cols - kLanes);
      for (int64_t next_row = 0; next_row < rows; next_row += kLanes) {
        const int64_t row = std::min(next_row, rows - kLanes);
        // Hardware prefetchers lose track of so many rows.
        for (int i = 0; i < kLanes; ++i) {
          __builtin_prefetch(from + (row + i) * from_ld + col + kLine, 0, 2);
          __builtin_prefetch(to + (col + i) * to_ld + row + 2 * kLine, 1, 2);
        }
        transpose_block(to + col * to_ld + row, to_ld, from + row * from_ld + col, from_ld);
      }
    }
  }

 private:
  static constexpr int kLine = 64 / sizeof(Word);
  static constexpr int kBlock = kLanes * kLanes;

  static HL_INLINE void copy_lines(Word* to, int64_t to_line, int64_t to_step, const Word* from,
                                   int64_t from_line, int64_t from_step, int64_t lines,
                                   int64_t length) {
    for (; lines > 0; --lines, to += to_line, from += from_line) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < length; ++i) to[i * to_step] = from[i * from_step];
    }
  }

  // A perfect shuffle rotates the bits of each position by one; four swap row and column.
  static HL_INLINE void shuffle(Word* to, const Word* from) {
#pragma GCC unroll 8
    for (int first = 0; first < kBlock / 2; first += kLanes) {
      HL_SIMD_LOOP
      for (int i = first; i < first + kLanes; ++i) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[kBlock / 2 + i];
      }
    }
  }

  static HL_INLINE void copy_block(Word* to, int64_t to_ld, const Word* from, int64_t from_ld) {
#pragma GCC unroll 16
    for (int row = 0; row < kLanes; ++row) {
      HL_SIMD_LOOP
      for (int i = 0; i < kLanes; ++i) to[row * to_ld + i] = from[row * from_ld + i];
    }
  }

  static HL_INLINE void transpose_block(Word* to, int64_t to_ld, const Word* from,
                                        int64_t from_ld) {
    alignas(64) Word a[kBlock];
    alignas(64) Word b[kBlock];
    copy_block(a, kLanes, from, from_ld);
    shuffle(b, a);
    shuffle(a, b);
    shuffle(b, a);
    shuffle(a, b);
    copy_block(to, to_ld, a, kLanes);
  }
};

}  // namespace

void run(hl_context& /*context*/, const detail::Transposition& job) {
  KernelFunction<TransposeTile> kernel = nullptr;
  detail::with_word_type(job.x.dtype, [&](auto word) {
    kernel = kernel_for<TransposeKernel<decltype(word)>, TransposeTile>(isa());
  });
  const hl_view& x = job.x;
  const int64_t size = detail::size_of(x.dtype);
  // A thin tile is read once for each of its lines, and so must stay in L1.
  const int64_t thin_side = std::min(x.rows, x.cols);
  const int64_t side = thin_side < kLanes
                           ? tuning::kThinTransposeElements / thin_side / kLanes * kLanes
                           : tuning::kTransposeSide;
  const int64_t across = ceil_div(x.cols, side);
  parallel_for(workers_for(2 * x.rows * x.cols * size), ceil_div(x.rows, side) * across,
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t row = task / across * side;
                   const int64_t col = task % across * side;
                   TransposeTile tile{detail::block_of(job.out, col, row, 0, 0).data,
                                      job.out.ld,
                                      detail::block_of(x, row, col, 0, 0).data,
                                      x.ld,
                                      std::min(side, x.rows - row),
                                      std::min(side, x.cols - col)};
                   kernel(nullptr, tile);
                 }
               });
}

}  // namespace hl::cpu
