#pragma once

#include "hl/api/classes/ops.h"
#include "hl/core/symdiag.h"

namespace hl {
namespace detail {

/// Gives the number of values in a block.
HL_API int64_t check_block_graph(int n, const std::vector<int>& row_map,
                                 const std::vector<int>& columns, int64_t column_nodes);

}  // namespace detail

/// A block-sparse matrix of float or double, whose n x n blocks are each symmetric. It is a value,
/// as Matrix is.
template <class T>
class SymdiagMatrix {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "hl: a SymdiagMatrix holds float or double");

 public:
  /// Zeros, on a graph in compressed-row form, which it checks. It is square unless `column_nodes`
  /// is given.
  SymdiagMatrix(int n, const std::vector<int>& row_map, const std::vector<int>& columns,
                const Device& device = {})
      : SymdiagMatrix(n, row_map, columns, static_cast<int64_t>(row_map.size()) - 1, device) {}
  SymdiagMatrix(int n, const std::vector<int>& row_map, const std::vector<int>& columns,
                int64_t column_nodes, const Device& device = {})
      : n_(n),
        column_nodes_(column_nodes),
        values_(columns.size(), detail::check_block_graph(n, row_map, columns, column_nodes),
                device),
        row_map_(row_map, device),
        columns_(columns, device) {}

  int block_side() const { return n_; }
  int64_t row_nodes() const { return row_map_.size() - 1; }
  int64_t column_nodes() const { return column_nodes_; }
  const Device& device() const { return values_.device(); }
  const Vector<int>& row_map() const { return row_map_; }
  const Vector<int>& columns() const { return columns_; }

  /// A row for each block. symdiag_pack() fills it from full blocks.
  MatrixView<T> values() { return values_; }
  MatrixView<const T> values() const { return values_; }

 private:
  int n_;
  int64_t column_nodes_;
  Matrix<T> values_;
  Vector<int> row_map_;
  Vector<int> columns_;
};

/// y = a * x, where x and y have a row for each node.
template <class T>
void symdiag_multiply(Out y, const SymdiagMatrix<T>& a, In x) {
  const auto check = [&](const In& given, const detail::ArgumentNames& names, int64_t nodes) {
    constexpr const char* kFunction = "hl_symdiag_multiply";
    check_shape(kFunction, detail::argument_of(kFunction, given.view, names), nodes,
                a.block_side());
  };
  check(y, HL_NAMES_OF(y), a.row_nodes());
  check(x, HL_NAMES_OF(x), a.column_nodes());
  symdiag_multiply(y, a.row_map(), a.columns(), a.values(), x);
}

}  // namespace hl
