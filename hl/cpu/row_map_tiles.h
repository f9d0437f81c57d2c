// Runs the kernel that reduces each row and then maps it on one thread's tiles.
#pragma once

#include "hl/cpu/row_map_args.h"
#include "hl/cpu/row_map_stage.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {

struct RowMapJob {
  const detail::RowMapLayout& layout;
  const RowMapKernels& kernels;
  bool turned;
  bool streamed;
  int64_t tile_rows;  // The most in a tile, here and below.
  int64_t tile_cols;
  int sums;  // How many operands are column sums.
};

class RowMapTiles {
 public:
  explicit RowMapTiles(const RowMapJob& job);
  ~RowMapTiles();
  RowMapTiles(const RowMapTiles&) = delete;
  RowMapTiles& operator=(const RowMapTiles&) = delete;

  /// `next` is where this thread will be after `region`. `summaries` has one for each row.
  void run(RowPass pass, const Region& region, const Region& next, char* summaries);

  /// Maps a region of any height, and sets `totals` to its column sums: a row for each such
  /// operand. Without `summaries`, it reduces the rows too.
  void run_rows(const Region& region, char* summaries, char* totals);

 private:
  // There is one for each operand, then one for rows on their way to be turned, then the kernel's.
  char* buffer(int index) { return scratch_.data() + index * buffer_bytes_; }

  void stage_elements(int index, const Region& region, const Region& next);
  void stage_row_values(int index, const Region& region);
  void unstage(int index, const Region& region);
  template <class Sum>
  void move_sums(int64_t cols, Sum* totals);

  Scratch scratch_;
  const RowMapJob& job_;
  const detail::RowMapLayout& layout_;
  const int64_t buffer_bytes_;
  int64_t broadcast_col_ = -1;  // Where the broadcast rows in the buffers start.
  RowMapTile tile_;
};

}  // namespace hl::cpu
