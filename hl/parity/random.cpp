#include "hl/parity/random.h"

#include <algorithm>
#include <cmath>

namespace hl::parity {

int Random::size(int most) {
  const double magnitude = uniform(0, std::log2(most + 1.0));
  int size = static_cast<int>(std::exp2(magnitude));
  if (one_in(3)) size = (1 << static_cast<int>(magnitude)) + between(-1, 1);
  if (one_in(4)) size = size / 16 * 16;
  return std::clamp(size, 1, most);
}

Layout Random::shape(int elements) {
  const int first = size(elements);
  const int second = one_in(2) ? size(elements / first) : elements / first;
  return one_in(2) ? Layout{first, second} : Layout{second, first};
}

Layout Random::layout(int rows, int cols) {
  if (one_in(3)) return {rows, cols};
  const int padding = one_in(2) ? between(0, 9) : (one_in(2) ? 0 : -cols & 7);
  return {rows, cols, padding, one_in(2) ? 0 : between(0, 17), one_in(2) ? 0 : 17};
}

}  // namespace hl::parity
