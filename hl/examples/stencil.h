#pragma once

#include <vector>

namespace hl::examples {

/// The graph of a cube of nodes, each joined to itself and to up to 26 neighbours, in
/// compressed-row form.
struct Stencil {
  explicit Stencil(int side) {
    const auto inside = [side](int place) { return place >= 0 && place < side; };
    for (int node = 0; node < side * side * side; ++node) {
      for (int step = 0; step < 27; ++step) {
        const int x = node % side + step % 3 - 1;
        const int y = node / side % side + step / 3 % 3 - 1;
        const int z = node / side / side + step / 9 - 1;
        if (inside(x) && inside(y) && inside(z)) columns.push_back((z * side + y) * side + x);
      }
      row_map.push_back(static_cast<int>(columns.size()));
    }
  }

  int nodes() const { return static_cast<int>(row_map.size()) - 1; }

  std::vector<int> row_map = {0};
  std::vector<int> columns;
};

}  // namespace hl::examples
