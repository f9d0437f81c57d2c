// What the driver in libhl hands to the kernel that reduces each row and then maps it.
#pragma once

#include "hl/core/row_map_layout.h"
#include "hl/cpu/dispatch.h"

namespace hl::cpu {

/// A summary is a line's state in both steps.
enum class RowPass { both, to_summaries, from_summaries };

/// Up to kLanes lines, of at least kLanes elements. A line is a row or a piece of one; or, if the
/// tile is turned, kLanes rows, with a block of lanes for each column. All is in compute types.
struct RowMapTile {
  RowPass pass;
  bool turned;
  bool streamed;  // Store operand 0 past the cache.
  int lines;
  int length;
  int first_row;
  int last_row;  // Lanes after it repeat a row.
  int first_col;
  int cols;  // Of the whole matrix, and of this tile.
  int tile_cols;
  char* summaries;
  char* held;  // Room for a value of the second step for each element, if the kernel wants it.
  struct {
    char* data;            // An operand with one value a row is packed.
    int64_t line_step;     // In bytes.
    const char* upcoming;  // What the next tile will need, to prefetch along with `data`.
  } operands[detail::kMaxOperands];
};

struct RowMapKernels {
  const void* program;
  int summary_bytes;
  int held_bytes;
  KernelFunction<RowMapTile> run;
  void (*merge)(const void* program, char* into, const char* from);
};

HL_API void drive_row_map(const detail::RowMapLayout& layout, const RowMapKernels& kernels);

}  // namespace hl::cpu
