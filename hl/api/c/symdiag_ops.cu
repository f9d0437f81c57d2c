// Block-sparse matrices with symmetric blocks.

#include "hl/api/c/each_index.h"
#include "hl/api/c/index_call.h"
#include "hl/core/symdiag.h"

namespace hl::api {
namespace {

using detail::element_of;

int block_side(const OpCall& call, int position) {
  const detail::Argument& matrix = call.arguments[position];
  call.check_scalar(matrix.names->cols, matrix.cols, matrix.cols <= kMaxSymdiagSide,
                    "at most 32767");
  return static_cast<int>(matrix.cols);
}

enum class Packing { pack, unpack };

// An index is an element of the output.
template <class T>
struct MoveElement {
  Packing direction;
  hl_view values;
  hl_view blocks;

  HL_HOST_DEVICE void operator()(int64_t index) const {
    const auto n = static_cast<int>(blocks.cols);
    const int64_t per_block = direction == Packing::pack ? values.cols : blocks.cols * n;
    const int64_t block = index / per_block;
    const auto place = static_cast<uint32_t>(index - block * per_block);
    const auto high = static_cast<int>(place / n);
    const auto low = static_cast<int>(place % n);
    if (direction == Packing::pack) {
      element_of<T>(values, block, place) =
          element_of<T>(blocks, block * n + low, low + high - (low + high < n ? 0 : n));
    } else {
      element_of<T>(blocks, block * n + high, low) =
          element_of<T>(values, block, symdiag_offset(n, high, low));
    }
  }
};

void convert_blocks(const OpCall& call, Packing direction) {
  const int full = direction == Packing::pack ? 1 : 0;
  const hl_view& blocks = *call.views[full];
  const hl_view& values = *call.views[1 - full];
  call.check_wide_dtype(call.floating_dtype({1, 0}), 1);
  const int n = block_side(call, full);
  check_shape(call.function, call.arguments[1 - full], values.rows, symdiag_size(n));
  check_shape(call.function, call.arguments[full], values.rows * n, n);
  const int64_t count = call.views[0]->rows * call.views[0]->cols;
  if (count == 0) return;
  values.dtype == HL_F32
      ? run_for_each_index(call, count, MoveElement<float>{direction, values, blocks})
      : run_for_each_index(call, count, MoveElement<double>{direction, values, blocks});
}

void multiply_blocks(const OpCall& call) {
  enum { kY, kRowMap, kColumns, kValues, kX };
  const hl_view& y = *call.views[kY];
  const hl_view& values = *call.views[kValues];
  const hl_view& x = *call.views[kX];
  call.check_wide_dtype(call.floating_dtype({kValues, kY, kX}), kValues);
  const int n = block_side(call, kY);
  check_shape(call.function, call.arguments[kX], x.rows, n);
  check_shape(call.function, call.arguments[kValues], values.rows, symdiag_size(n));
  if (y.rows >= INT32_MAX) fail_side_too_long(call.function, call.arguments[kY]);
  const detail::IntList row_map = list_at(call, kRowMap, y.rows + 1);
  const detail::IntList columns = list_at(call, kColumns, values.rows);
  for (const int i : {kColumns, kValues, kX}) {
    const detail::Argument& matrix = call.arguments[i];
    call.check_scalar(matrix.names->ld, matrix.ld, matrix.rows <= 1 || matrix.ld < 1 << 29,
                      "less than 2^29");
  }
  if (call.arguments[kY].empty()) return;

  const BadValues bad_map(
      call, "row_map holds a value that is below the one before it, or outside the blocks");
  const BadValues bad_columns(call, "columns holds a value that is no row of x");
  run_on_device(call, detail::SymdiagProduct{call.function, y, bad_map.ranges(row_map, values.rows),
                                             bad_columns.indices(columns, 0, x.rows), values, x});
  bad_map.finish();
  bad_columns.finish();
}

}  // namespace
}  // namespace hl::api

HL_SYMDIAG_OPS(HL_DEFINE_OP)

int64_t hl_symdiag_size(int n) { return n >= 0 ? hl::symdiag_size(n) : -1; }

int64_t hl_symdiag_offset(int n, int row, int col) {
  return row >= 0 && row < n && col >= 0 && col < n ? hl::symdiag_offset(n, row, col) : -1;
}
