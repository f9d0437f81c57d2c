#include "hl/cpu/row_map_stage.h"

#include "hl/cpu/row_map.h"
#include "hl/ops/elementwise.h"

namespace hl::cpu {
namespace {

using detail::ApplyLayout;
using detail::ApplyOperand;
using detail::Role;
using detail::RowMapLayout;

// `outward` is from the buffer to the operand.
void copy_region(const RowMapLayout& layout, int index, Region region, char* buffer, bool outward) {
  ApplyOperand own = layout.operands[index];
  own.data = own.at(std::exchange(region.row, 0), std::exchange(region.col, 0));
  if (own.col_step == 1 && own.row_step == region.cols)
    region.cols *= std::exchange(region.rows, 1);
  if (own.element_size != 2)
    return outward ? scatter(buffer, own, region) : gather(own, region, buffer);
  const ApplyOperand packed{
      buffer, region.cols, 1, sizeof(float), outward ? Role::input : Role::output, false, own.name};
  ApplyLayout copy;
  copy.function = layout.function;
  copy.rows = region.rows;
  copy.cols = region.cols;
  copy.count = 2;
  copy.primary = 0;
  copy.only_writes = false;
  copy.operands[0] = outward ? own : packed;
  copy.operands[1] = outward ? packed : own;
  binary::copy op;
  const auto between = [&](auto stored) {
    using T = decltype(stored);
    outward ? Engine::apply<binary::copy, T, float>(op, copy)
            : Engine::apply<binary::copy, float, T>(op, copy);
  };
  layout.dtype == HL_F16 ? between(half{}) : between(bfloat16{});
}

template <class Word>
using Quad [[gnu::vector_size(4 * sizeof(Word))]] = Word;

// Transposes a square of side 4, whose lines start at from[i] and to[i].
template <class Word>
inline __attribute__((always_inline)) void turn_square(const Word* const (&from)[4],
                                                       Word* const (&to)[4]) {
  Quad<Word> lines[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) std::memcpy(&lines[i], from[i], sizeof(lines[i]));
#pragma GCC unroll 2
  for (int round = 0; round < 2; ++round) {
    const Quad<Word> shuffled[] = {__builtin_shufflevector(lines[0], lines[2], 0, 4, 1, 5),
                                   __builtin_shufflevector(lines[0], lines[2], 2, 6, 3, 7),
                                   __builtin_shufflevector(lines[1], lines[3], 0, 4, 1, 5),
                                   __builtin_shufflevector(lines[1], lines[3], 2, 6, 3, 7)};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) lines[i] = shuffled[i];
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) std::memcpy(to[i], &lines[i], sizeof(lines[i]));
}

template <class Word, bool Back>
void turn_as(const RowsAt rows, Word* buffer) {
  const int64_t step = rows.step / int64_t{sizeof(Word)};
  const int64_t all_rows = Back ? rows.rows : detail::round_up(rows.rows, kLanes);
  const auto in_buffer = [&](int64_t row) {
    return buffer + (row & -kLanes) * rows.cols + (row & (kLanes - 1));
  };
  int64_t row = 0;
  for (; row + 4 <= rows.rows && rows.cols >= 4; row += 4) {
    // The last square steps back to fit.
    for (int64_t next = 0; next < rows.cols; next += 4) {
      const int64_t col = std::min(next, rows.cols - 4);
      Word* const a = reinterpret_cast<Word*>(rows.data) + row * step + col;
      Word* const b = in_buffer(row) + col * kLanes;
      Word* const of_rows[] = {a, a + step, a + 2 * step, a + 3 * step};
      Word* const of_cols[] = {b, b + kLanes, b + 2 * kLanes, b + 3 * kLanes};
      Back ? turn_square<Word>(of_cols, of_rows) : turn_square<Word>(of_rows, of_cols);
    }
  }
  for (int64_t col = 0; col < rows.cols; ++col) {
    for (int64_t i = row; i < all_rows; ++i) {
      Word* const a = reinterpret_cast<Word*>(rows.data) + std::min(i, rows.rows - 1) * step + col;
      Word* const b = in_buffer(i) + col * kLanes;
      std::memcpy(Back ? a : b, Back ? b : a, sizeof(Word));
    }
  }
}

template <bool Back>
void turn_either_way(const RowsAt& rows, char* buffer) {
  if (rows.size == 4) return turn_as<uint32_t, Back>(rows, reinterpret_cast<uint32_t*>(buffer));
  turn_as<uint64_t, Back>(rows, reinterpret_cast<uint64_t*>(buffer));
}

}  // namespace

void widen(const RowMapLayout& layout, int operand, const Region& region, char* buffer) {
  copy_region(layout, operand, region, buffer, false);
}

void narrow(const char* buffer, const RowMapLayout& layout, int operand, const Region& region) {
  copy_region(layout, operand, region, const_cast<char*>(buffer), true);
}

void turn(const RowsAt& from, char* buffer) { turn_either_way<false>(from, buffer); }

void turn_back(const char* buffer, const RowsAt& to) {
  turn_either_way<true>(to, const_cast<char*>(buffer));
}

}  // namespace hl::cpu
