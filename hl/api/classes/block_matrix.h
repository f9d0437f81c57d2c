#pragma once

#include "hl/api/classes/ops.h"

namespace hl {

struct BlockSize {
  int64_t rows;
  int64_t cols;
};

/// A block of a block-diagonal matrix. `data` is a view, and has its dimensions.
template <class T>
struct Block {
  int64_t row_offset;
  int64_t col_offset;
  MatrixView<T> data;
};

namespace detail {

/// Where the blocks lie, in the whole matrix and among its values.
class HL_API BlockLayout {
 public:
  struct Place {
    int64_t row;
    int64_t col;
    int64_t first_value;
  };

  explicit BlockLayout(const std::vector<BlockSize>& sizes);

  int count() const { return static_cast<int>(ends_.size()); }
  Place place(int block) const { return block > 0 ? ends_[block - 1] : Place{}; }
  Place end() const { return place(count()); }
  BlockSize size(int block) const;
  std::vector<hl_view> views(const hl_view& values) const;

 private:
  std::vector<Place> ends_;
};

}  // namespace detail

/// A block-diagonal matrix of float or double, whose blocks may have any sizes. It is a value, as
/// Matrix is.
template <class T>
class BlockMatrix {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "hl: a BlockMatrix holds float or double");

 public:
  /// Zeros.
  explicit BlockMatrix(const std::vector<BlockSize>& sizes = {}, const Device& device = {})
      : layout_(sizes), values_(layout_.end().first_value, device) {}

  int64_t rows() const { return layout_.end().row; }
  int64_t cols() const { return layout_.end().col; }
  int block_count() const { return layout_.count(); }
  const Device& device() const { return values_.device(); }

  Block<T> block(int index) { return block_in<T>(values_, index); }
  Block<const T> block(int index) const { return block_in<const T>(values_, index); }

  /// All the blocks' elements as one row, block after block, for element-wise ops.
  MatrixView<T> values() { return values_; }
  MatrixView<const T> values() const { return values_; }

  /// The blocks as C takes them.
  std::vector<hl_view> c_views() const { return layout_.views(c_view(values_.view())); }

 private:
  template <class Element, class Values>
  Block<Element> block_in(Values& values, int index) const {
    detail::check_range("hl::BlockMatrix", "block", index, 1, block_count());
    const detail::BlockLayout::Place place = layout_.place(index);
    const BlockSize size = layout_.size(index);
    return {place.row, place.col, values.matrix_at(place.first_value, size.rows, size.cols)};
  }

  detail::BlockLayout layout_;
  Vector<T> values_;
};

namespace detail {

/// Calls run(context, blocks, count) in the context of the first operand.
template <class T, class Run, class... Given>
void call_on_blocks(const char* function, const ArgumentNames* names, const BlockMatrix<T>& matrix,
                    Run run, Given... given) {
  Operand* const all[] = {&given...};
  const Operands operands(function, OpKind::listed, names, all);
  check(run(operands.context(), matrix.c_views().data(), matrix.block_count()));
  operands.finish();
}

}  // namespace detail

template <class T>
void copy(Out dense, const BlockMatrix<T>& matrix) {
  static constexpr detail::ArgumentNames kNames[] = {HL_NAMES_OF(dense), HL_NAMES_OF(blocks)};
  const auto run = [&](hl_context* ctx, const hl_view* blocks, int count) {
    return hl_blocks_to_dense(ctx, dense.view, blocks, count);
  };
  detail::call_on_blocks("hl_blocks_to_dense", kNames, matrix, run, dense, In(matrix.values()));
}

/// What `dense` has outside the blocks is ignored.
template <class T>
void copy(BlockMatrix<T>& matrix, In dense) {
  static constexpr detail::ArgumentNames kNames[] = {HL_NAMES_OF(blocks), HL_NAMES_OF(dense)};
  const auto run = [&](hl_context* ctx, const hl_view* blocks, int count) {
    return hl_blocks_from_dense(ctx, blocks, count, dense.view);
  };
  detail::call_on_blocks("hl_blocks_from_dense", kNames, matrix, run, In(matrix.values()), dense);
}

template <class T>
void gemm(Out c, In a, const BlockMatrix<T>& b, detail::parameter_t<int> trans_a = 0,
          detail::parameter_t<int> trans_b = 0, double alpha = 1, double beta = 0) {
  static constexpr detail::ArgumentNames kNames[] = {HL_NAMES_OF(c), HL_NAMES_OF(a),
                                                     HL_NAMES_OF(blocks)};
  const auto run = [&](hl_context* ctx, const hl_view* blocks, int count) {
    return hl_gemm_by_blocks(ctx, c.view, a.view, blocks, count, trans_a, trans_b, alpha, beta);
  };
  detail::call_on_blocks("hl_gemm_by_blocks", kNames, b, run, c, a, In(b.values()));
}

/// Computes only the blocks.
template <class T>
void gemm(BlockMatrix<T>& c, In a, In b, detail::parameter_t<int> trans_a = 0,
          detail::parameter_t<int> trans_b = 0, double alpha = 1, double beta = 0) {
  static constexpr detail::ArgumentNames kNames[] = {HL_NAMES_OF(blocks), HL_NAMES_OF(a),
                                                     HL_NAMES_OF(b)};
  const auto run = [&](hl_context* ctx, const hl_view* blocks, int count) {
    return hl_gemm_to_blocks(ctx, blocks, count, a.view, b.view, trans_a, trans_b, alpha, beta);
  };
  detail::call_on_blocks("hl_gemm_to_blocks", kNames, c, run, In(c.values()), a, b);
}

}  // namespace hl
