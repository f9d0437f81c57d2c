// Copies between an operand and the buffers of the kernel that reduces each row and then maps it.
#pragma once

#include "hl/core/row_map_layout.h"
#include "hl/cpu/stage.h"

namespace hl::cpu {

// Buffers hold the operand's compute type. A 16-bit operand has the layout's type.

/// Packs the region's elements.
void widen(const detail::RowMapLayout& layout, int operand, const Region& region, char* buffer);
void narrow(const char* buffer, const detail::RowMapLayout& layout, int operand,
            const Region& region);

/// Rows of elements of 4 or 8 bytes.
struct RowsAt {
  char* data;
  int64_t step;  // In bytes.
  int64_t rows;
  int64_t cols;
  int size;
};

/// Gives each kLanes rows a block of lanes for each column. Spare lanes repeat the last row.
void turn(const RowsAt& from, char* buffer);
void turn_back(const char* buffer, const RowsAt& to);

}  // namespace hl::cpu
