// The ops on lists of a matrix's elements.

#include "hl/test/index_support.h"

namespace hl::test {
namespace {

using testing::ElementsAre;

HL_TEST_ON_EACH_DEVICE(ElementLists);

TestMatrix<int> positions_in(harness::Device& device, Random& random, Layout shape, int count) {
  return {device, random.layout(count, 2), [&](int, int side) {
            return random.between(0, (side == 0 ? shape.rows : shape.cols) - 1);
          }};
}

TEST_P(ElementLists, LookUpAnyType) {
  Random random(1);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 10; ++trial) {
      const Layout shape = random.shape(5000);
      const int count = trial == 0 ? 0 : random.size(20000);
      const auto x = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random, 120);
      const auto at = positions_in(device(), random, shape, count);
      TestMatrix<T> out(device(),
                        random.one_in(2) ? random.layout(count, 1) : random.layout(1, count));
      HL_ASSERT_OK(hl_lookup(ctx(), c(out), c(x), c(at)));
      ASSERT_TRUE(
          out.is([&](int i, int j) { return x(at.stored(i + j, 0), at.stored(i + j, 1)); }));
    }
  });
}

TEST_P(ElementLists, AreAddedAndGiveALikelihood) {
  Random random(2);
  for_each_sum_type([&](auto element, auto sum) {
    using T = decltype(element);
    using Real = compute_t<T>;
    for (int trial = 0; trial < 15; ++trial) {
      const Layout shape = random.shape(trial % 2 == 0 ? 10 : 50000);
      const int count = trial == 0 ? 0 : random.size(5000);
      const auto at = positions_in(device(), random, shape, count);
      const auto weights = whole_numbers<T>(device(), random.layout(count, 1), random, 3);
      // Powers of two keep the derivative exact.
      const TestMatrix<T> p(device(), random.layout(shape.rows, shape.cols),
                            [&](int, int) { return 1.0 / (1 << random.between(0, 4)); });
      Table added(shape.rows, shape.cols);
      double likelihood = 0;
      for (int k = 0; k < count; ++k) {
        added(at.stored(k, 0), at.stored(k, 1)) += weights(k, 0);
        likelihood += weights(k, 0) * std::log(p(at.stored(k, 0), at.stored(k, 1)));
      }

      TestMatrix<decltype(sum)> out(device(), random.layout(shape.rows, shape.cols), old_value);
      HL_ASSERT_OK(hl_add_elements(ctx(), c(out), c(at), c(weights), 3));
      ASSERT_TRUE(out.is([&](int i, int j) { return old_value(i, j) + 3 * added(i, j); }));

      TestMatrix<Real> total(device(), {1, 1});
      HL_ASSERT_OK(hl_log_likelihood(ctx(), c(total), c(p), c(at), c(weights)));
      ASSERT_TRUE(total.is_near([&](int, int) { return likelihood; },
                                [&](int, int) { return 32 * count * epsilon<Real>(); }));
      const auto dout = row_of<Real>(device(), {-0.5});
      HL_ASSERT_OK(hl_log_likelihood_backward(ctx(), c(out), c(dout), c(p), c(at), c(weights)));
      ASSERT_TRUE(out.is([&](int i, int j) { return -0.5 * added(i, j) / p(i, j); }));
    }
  });
}

TEST_P(ElementLists, ArraysOfStructs) {
  const Device device(name());
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    const auto doubles = [](const auto& matrix) {
      const auto values = matrix.to_host();
      return std::vector<double>(values.begin(), values.end());
    };
    // The last has no weight, so its probability of 0 does no harm.
    const Array<MatrixElement<T>> elements({{0, 1, T(1)}, {1, 0, T(2)}, {0, 1, T(3)}, {0, 0, T(0)}},
                                           device);
    Matrix<T> x(2, 2, device);
    add_elements(x, elements, 0.125);
    EXPECT_THAT(doubles(x), ElementsAre(0, 0.5, 0.25, 0));

    Vector<compute_t<T>> total(1, device);
    log_likelihood(total, x, elements);
    EXPECT_NEAR(total.at(0), 4 * std::log(0.5) + 2 * std::log(0.25), 1e-5);
    Matrix<T> dx(2, 2, device);
    log_likelihood_backward(dx, Vector<compute_t<T>>({1}, device), x, elements);
    EXPECT_THAT(doubles(dx), ElementsAre(0, 8, 8, 0));

    const Array<Int32Pair> pairs({{0, 1}, {1, 1}}, device);
    Vector<T> found(2, device);
    lookup(found, x, pairs);
    EXPECT_THAT(doubles(found), ElementsAre(0.5, 0));
    sum_row_ranges(dx, x, pairs);
    EXPECT_THAT(doubles(dx), ElementsAre(0, 0.5, 0, 0));
    sum_col_ranges(dx, x, pairs);
    EXPECT_THAT(doubles(dx), ElementsAre(0, 0, 0.25, 0));
    add_elements(dx, Array<MatrixElement<T>>(device));
    EXPECT_THAT(doubles(dx), ElementsAre(0, 0, 0.25, 0));
  });
}

TEST_P(ElementLists, ABadPositionIsNamed) {
  const TestMatrix<float> x(device(), {3, 5});
  const TestMatrix<float> dx(device(), {3, 5});
  const TestMatrix<float> list(device(), {2, 1});
  const TestMatrix<float> one(device(), {1, 1});
  for (const std::pair<int, int>& bad : {std::pair(0, 3), {1, 5}, {0, -1}, {1, INT32_MIN}}) {
    const TestMatrix<int> at(device(), {2, 2}, [&](int k, int side) {
      return k == 1 && side == bad.first ? bad.second : 2;
    });
    const std::string ending = detail::text(bad.first == 0 ? "row" : "column",
                                            " that the matrix lacks: ", bad.second, " at place 1");
    EXPECT_TRUE(reported(ctx(), hl_lookup(ctx(), c(list), c(x), c(at)), ending));
    EXPECT_TRUE(reported(ctx(), hl_add_elements(ctx(), c(x), c(at), c(list), 1), ending));
    EXPECT_TRUE(reported(ctx(), hl_log_likelihood(ctx(), c(one), c(x), c(at), c(list)), ending));
    EXPECT_TRUE(reported(
        ctx(), hl_log_likelihood_backward(ctx(), c(dx), c(one), c(x), c(at), c(list)), ending));
  }
}

}  // namespace
}  // namespace hl::test
