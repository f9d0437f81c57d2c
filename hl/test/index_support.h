// For the tests of the ops that take indices.
#pragma once

#include <algorithm>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {

/// One row or one column, at random.
class IndexList {
 public:
  template <class ValueAt>
  IndexList(harness::Device& device, Random& random, int size, ValueAt value_at)
      : matrix_(device, random.one_in(2) ? random.layout(size, 1) : random.layout(1, size),
                [&](int i, int j) { return value_at(i + j); }) {}

  int operator[](int place) const { return matrix_.stored(place, place); }
  operator hl_view() const { return c(matrix_); }

 private:
  TestMatrix<int> matrix_;
};

/// Expected values, which start as zeros.
class Table {
 public:
  Table(int rows, int cols) : cols_(cols), values_(static_cast<size_t>(rows) * cols) {}

  double& operator()(int i, int j) { return values_[static_cast<size_t>(i) * cols_ + j]; }

 private:
  int cols_;
  std::vector<double> values_;
};

/// What an output holds before it is added to.
inline int old_value(int i, int j) { return (i + 2 * j) % 7; }

/// Often a whole number of packs, which have kernels of their own.
inline int width_of(Random& random) {
  return random.one_in(2) ? 4 * random.size(12) : random.size(40);
}
inline Layout layout_of(Random& random, int rows, int cols) {
  return random.one_in(3) ? random.layout(rows, cols) : Layout{rows, cols};
}

/// Calls body(T{}, Sum{}) for each floating type, and each type that its sums may have.
template <class Body>
void for_each_sum_type(Body body) {
  for_each_floating_type([&](auto element) {
    body(element, element);
    if constexpr (is_16_bit_v<decltype(element)>) body(element, float{});
  });
}

/// Whether a call fails for its data: at once on the CPU, and on a GPU when it is waited for.
inline testing::AssertionResult reported(hl_context* ctx, hl_status status,
                                         const std::string& part) {
  if (Device::borrow(ctx).place() == Place::cpu) return refused(status, part);
  if (status != HL_OK) return testing::AssertionFailure() << hl_last_error();
  return refused(hl_synchronize(ctx), part);
}

}  // namespace hl::test
