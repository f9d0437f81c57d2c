// Top-k by row, against a sort.

#include <hl_matrix.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using testing::ElementsAre;

HL_TEST_ON_EACH_TARGET(TopK);

enum class Data { spread, ties, special, rising, falling, masked };

double draw(Data data, int col, Random& random) {
  constexpr double kSpecial[] = {kNan, -kNan, kInf, -kInf, 0.0, -0.0, 6e-8, -6e-8, 1e-40, 1e-310};
  switch (data) {
    case Data::spread:
      return random.uniform(-100, 100);
    case Data::ties:
      return random.between(-3, 1);
    case Data::special:
      return random.one_in(50) ? kSpecial[random.between(0, 9)] : kSpecial[random.between(3, 9)];
    case Data::rising:
      return col / 8.0;
    case Data::falling:
      return col / -8.0;
    case Data::masked:
      break;
  }
  return random.one_in(500) ? random.uniform(-9, 9) : -kInf;
}

template <class T>
void check_top_k(harness::Device& device, Layout shape, int k, Random& random) {
  const auto first_kind = random.between(0, 5);
  const TestMatrix<T> x(device, random.layout(shape.rows, shape.cols), [&](int i, int j) {
    return draw(static_cast<Data>((first_kind + i) % 6), j, random);
  });
  TestMatrix<T> values(device, random.layout(shape.rows, k));
  TestMatrix<int> indices(device, random.layout(shape.rows, k));
  device.context().set_threads(random.between(1, 5));
  HL_ASSERT_OK(hl_row_top_k(device.context().context(), c(values), c(indices), c(x)));

  std::vector<std::vector<int>> orders(shape.rows, std::vector<int>(shape.cols));
  std::vector<double> row(shape.cols);
  for (int i = 0; i < shape.rows; ++i) {
    for (int j = 0; j < shape.cols; ++j) row[j] = x(i, j);
    std::iota(orders[i].begin(), orders[i].end(), 0);
    const auto above = [&](int a, int b) {
      return std::isnan(row[a]) ? !std::isnan(row[b]) : row[a] > row[b];
    };
    std::sort(orders[i].begin(), orders[i].end(),
              [&](int a, int b) { return above(a, b) || (!above(b, a) && a < b); });
  }
  ASSERT_TRUE(indices.is([&](int i, int j) { return orders[i][j]; })) << shape;
  ASSERT_TRUE(values.all([&](int i, int j, T value) {
    using Bytes = std::array<char, sizeof(T)>;
    return testing::AssertionResult(detail::bit_cast<Bytes>(value) ==
                                    detail::bit_cast<Bytes>(x.stored(i, orders[i][j])));
  })) << shape;
}

TEST_P(TopK, AnyShapeAndK) {
  Random random(1);
  for_each_floating_type([&](auto element) {
    for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
      const Layout shape = random.shape(6000);
      const int k = random.one_in(8) ? shape.cols : random.size(shape.cols);
      check_top_k<decltype(element)>(device(), shape, k, random);
    }
  });
}

// The GPU changes method after rows of 256 and after a k of 32 and 128, and the CPU after 16.
TEST_P(TopK, BothSidesOfEachThreshold) {
  Random random(2);
  for_each_floating_type([&](auto element) {
    for (const int cols : {8, 9, 256, 257, 1024, 2049}) {
      for (const int k : {1, 8, 16, 17, 32, 33, 128, 129}) {
        if (k <= cols && !HasFailure())
          check_top_k<decltype(element)>(device(), {6, cols}, k, random);
      }
    }
  });
}

// The last part of a row of 2^15 + 1 may have fewer than k elements.
TEST_P(TopK, LongRowsAreSharedOut) {
  Random random(3);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    check_top_k<T>(device(), {6, 32769}, 5, random);
    check_top_k<T>(device(), {2, 70001}, 50, random);
  });
  check_top_k<float>(device(), {1, 500000}, 32, random);
}

// Each row is a rotation of 0 to cols - 1, so that this needs no sort. The GPU sorts two batches.
TEST_P(TopK, ManyRowsWithALargeK) {
  if (!on_gpu()) GTEST_SKIP() << "only the GPU has batches";
  constexpr Layout kShape{9000, 1000};
  const TestMatrix<half> x(device(), kShape, [&](int i, int j) { return (i + j) % kShape.cols; });
  TestMatrix<half> values(device(), {kShape.rows, 130});
  TestMatrix<int> indices(device(), {kShape.rows, 130});
  HL_ASSERT_OK(hl_row_top_k(ctx(), c(values), c(indices), c(x)));
  EXPECT_TRUE(values.is([](int, int j) { return 999 - j; }));
  EXPECT_TRUE(indices.is([](int i, int j) { return (9999 - j - i) % 1000; }));
}

TEST_P(TopK, EmptyShapesAndTooLargeAK) {
  Random random(4);
  check_top_k<float>(device(), {0, 5}, 2, random);
  check_top_k<float>(device(), {3, 5}, 0, random);
  check_top_k<float>(device(), {3, 0}, 0, random);
  const TestMatrix<float> x(device(), {2, 3});
  const TestMatrix<float> values(device(), {2, 4});
  const TestMatrix<int> indices(device(), {2, 4});
  EXPECT_TRUE(refused(hl_row_top_k(ctx(), c(values), c(indices), c(x)),
                      "values.cols is 4, more than the row length of 3"));
}

TEST_P(TopK, VectorsHoldOneRowsBestOrEachRowsBest) {
  const Device& device = this->device().context();
  Vector<float> values(3, device);
  Vector<int> indices(3, device);
  row_top_k(values, indices, Vector<float>({2, 3, 0, 3, 5}, device));
  EXPECT_THAT(values.to_host(), ElementsAre(5, 3, 3));
  EXPECT_THAT(indices.to_host(), ElementsAre(4, 1, 3));
  row_top_k(values, indices, Matrix<float>({{1, 2}, {4, 3}, {5, 5}}, device));
  EXPECT_THAT(values.to_host(), ElementsAre(2, 4, 5));
  EXPECT_THAT(indices.to_host(), ElementsAre(1, 0, 0));
}

}  // namespace
}  // namespace hl::test
