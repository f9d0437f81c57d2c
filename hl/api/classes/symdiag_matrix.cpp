#include "hl/api/classes/symdiag_matrix.h"

namespace hl::detail {

int64_t check_block_graph(int n, const std::vector<int>& row_map, const std::vector<int>& columns,
                          int64_t column_nodes) {
  const auto require = [](bool holds, const auto&... pieces) {
    if (!holds) fail("hl::SymdiagMatrix", text(pieces...));
  };
  require(n >= 0 && n <= kMaxSymdiagSide, "n is ", n, ", outside 0 to ", kMaxSymdiagSide);
  require(!row_map.empty(), "row_map is empty; it needs one value more than there are rows");
  require(column_nodes >= 0, "column_nodes is ", column_nodes);
  require(row_map[0] == 0, "row_map[0] is ", row_map[0], ", not 0");
  for (size_t i = 1; i < row_map.size(); ++i) {
    require(row_map[i] >= row_map[i - 1], "row_map[", i, "] is ", row_map[i], ", below the ",
            row_map[i - 1], " before it");
  }
  require(static_cast<size_t>(row_map.back()) == columns.size(), "row_map ends with ",
          row_map.back(), ", but there are ", columns.size(), " columns");
  for (size_t e = 0; e < columns.size(); ++e) {
    require(columns[e] >= 0 && columns[e] < column_nodes, "columns[", e, "] is ", columns[e],
            ", but there are ", column_nodes, " nodes");
  }
  return symdiag_size(n);
}

}  // namespace hl::detail
