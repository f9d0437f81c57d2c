#include "hl/cpu/stage.h"

#include <cstring>

#include "hl/cpu/lanes.h"

namespace hl::cpu {
namespace {

struct Rows {
  char* to;
  int64_t to_step;
  const char* from;
  int64_t from_step;
  int64_t count;
  int64_t bytes;
};

// For rows of Piece to 2 * Piece bytes: two moves that may overlap cost less than a call.
template <int Piece>
void copy_short(Rows rows) {
  const int64_t last = rows.bytes - Piece;
  for (; rows.count > 0; --rows.count, rows.to += rows.to_step, rows.from += rows.from_step) {
    std::memcpy(rows.to, rows.from, Piece);
    std::memcpy(rows.to + last, rows.from + last, Piece);
  }
}

inline __attribute__((always_inline)) void copy_rows(Rows rows) {
  if (rows.bytes < 4) return copy_short<2>(rows);
  if (rows.bytes <= 8) return copy_short<4>(rows);
  if (rows.bytes <= 16) return copy_short<8>(rows);
  if (rows.bytes <= 32) return copy_short<16>(rows);
  if (rows.bytes <= 64) return copy_short<32>(rows);
  for (; rows.count > 0; --rows.count, rows.to += rows.to_step, rows.from += rows.from_step) {
    std::memcpy(rows.to, rows.from, rows.bytes);
  }
}

// Repeats one element along each row, overshooting into the next by less than 64 bytes.
template <class Word>
void repeat_as(Rows rows) {
  for (; rows.count > 0; --rows.count, rows.to += rows.to_step, rows.from += rows.from_step) {
    Word word;
    std::memcpy(&word, rows.from, sizeof(word));
    Word piece[16 / sizeof(Word)];
    for (Word& copy : piece) copy = word;
    for (int64_t done = 0; done < rows.bytes; done += 64) {
#pragma GCC unroll 4
      for (int i = 0; i < 64; i += 16) std::memcpy(rows.to + done + i, piece, 16);
    }
  }
}

inline __attribute__((always_inline)) void repeat(const Rows& rows, int element_size) {
  if (element_size == 2) return repeat_as<uint16_t>(rows);
  if (element_size == 4) return repeat_as<uint32_t>(rows);
  repeat_as<uint64_t>(rows);
}

}  // namespace

void gather(const detail::ApplyOperand& operand, const Region& region, char* buffer) {
  const int64_t size = operand.element_size;
  const int64_t row_bytes = region.cols * size;
  const Rows rows{
      buffer,      row_bytes, operand.at(region.row, region.col), operand.row_step * size,
      region.rows, row_bytes};
  if (operand.col_step == 0) {
    repeat(rows, operand.element_size);
  } else {
    copy_rows(rows);
  }
  const int64_t spare = -region.size() & (kLanes - 1);
  if (spare == 0) return;
  repeat({buffer + region.size() * size, 0, rows.from, 0, 1, spare * size}, operand.element_size);
}

void scatter(const char* buffer, const detail::ApplyOperand& operand, const Region& region) {
  const int64_t row_bytes = region.cols * operand.element_size;
  copy_rows({operand.at(region.row, region.col), operand.row_step * operand.element_size, buffer,
             row_bytes, region.rows, row_bytes});
}

}  // namespace hl::cpu
