// Dropout, against the CPU's Bernoulli fill.

#include <hl_matrix.h>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Dropout);

TEST_P(Dropout, KeepsWhatBernoulliKeepsInAnyLayout) {
  Random random(1);
  const OwnedContext cpu = make_context("cpu");
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 60; ++trial) {
      const Layout shape =
          trial < 2 ? Layout{3 * trial, 3 - 3 * trial} : random.shape(trial < 6 ? 100000 : 3000);
      const uint64_t seed = random.bits();
      const uint64_t offset = random.one_in(2) ? 8 * random.between(0, 99) : random.bits() >> 1;
      const double p = trial % 10 < 8 ? random.uniform(0, 0.99) : trial % 2;
      std::vector<float> mask(static_cast<size_t>(shape.rows) * shape.cols);
      HL_ASSERT_OK(hl_rand_bernoulli(
          cpu.get(), c_view(cpu_view(mask.data(), shape.rows, shape.cols)), seed, offset, 1 - p));
      const auto x = uniform<T>(device(), random.layout(shape.rows, shape.cols), random, 1, 4);
      TestMatrix<T> y =
          random.one_in(3) ? x : TestMatrix<T>(device(), random.layout(shape.rows, shape.cols));
      HL_ASSERT_OK(hl_set_threads(ctx(), random.between(1, 5)));
      const auto op = random.one_in(2) ? hl_dropout : hl_dropout_backward;
      HL_ASSERT_OK(op(ctx(), c(y), c(x), seed, offset, p));
      const auto wanted = [&](int i, int j) {
        return mask[i * shape.cols + j] != 0 ? x(i, j) / (1 - p) : 0;
      };
      ASSERT_TRUE(y.is_near(
          wanted, [&](int i, int j) { return p == 0 ? 0 : 2 * epsilon<T>() * wanted(i, j); }))
          << "p " << p << ", offset " << offset;
    }
  });
}

TEST_P(Dropout, DropsItsShareAndKeepsTheMean) {
  const Device& device = this->device().context();
  Vector<float> x(std::vector<float>(100000, 3), device);
  dropout(x, x, 7, 0, 0.25);
  const std::vector<float> y = x.to_host();
  const auto dropped = std::ranges::count(y, 0);
  EXPECT_EQ(std::ranges::count(y, 4), 100000 - dropped);
  EXPECT_NEAR(static_cast<double>(dropped), 25000, 600);  // Over four standard deviations.
}

TEST_P(Dropout, DoesNotHideNan) {
  const auto x = row_of<float>(device(), {kNan, 1, kInf});
  TestMatrix<float> y(device(), {1, 3});
  HL_ASSERT_OK(hl_dropout(ctx(), c(y), c(x), 1, 0, 1));
  EXPECT_TRUE(y.is_row({kNan, 0, kNan}));
}

TEST_P(Dropout, BroadcastsNothing) {
  const TestMatrix<float> y(device(), {2, 3});
  const TestMatrix<float> row(device(), {1, 3});
  EXPECT_TRUE(refused(hl_dropout(ctx(), c(y), c(row), 1, 0, 0.5),
                      "x is 1 x 3, which does not match 2 x 3"));
}

}  // namespace
}  // namespace hl::test
