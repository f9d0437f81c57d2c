// Binary cross-entropy and the mean squared error. table_test has their formulas on every layout.

#include <hl_matrix.h>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using testing::ElementsAre;

HL_TEST_ON_EACH_TARGET(Loss);

TEST_P(Loss, CrossEntropyOfHugeLogits) {
  const auto logits = row_of<float>(device(), {3e38, -3e38, 200, -200, kInf, -kInf, kInf, kNan});
  const auto targets = row_of<float>(device(), {0, 0, 0.5, 1, 1, 0, 0, 1});
  const auto dloss = row_of<float>(device(), {2});
  TestMatrix<float> out(device(), {1, 8});
  HL_ASSERT_OK(hl_binary_cross_entropy_with_logits(ctx(), c(out), c(logits), c(targets)));
  EXPECT_TRUE(out.is_row({3e38, 0, 100, 200, 0, 0, kInf, kNan}));
  HL_ASSERT_OK(
      hl_binary_cross_entropy_with_logits_backward(ctx(), c(out), c(dloss), c(logits), c(targets)));
  EXPECT_TRUE(out.is_row({2, 0, 1, -2, 0, 0, 2, kNan}));
}

TEST_P(Loss, CrossEntropyKeepsTheDigitsOfASureGuess) {
  const auto logits = row_of<float>(device(), {30, -30});
  const auto targets = row_of<float>(device(), {1, 0});
  const auto one = row_of<float>(device(), {1});
  TestMatrix<float> out(device(), {1, 2});
  const double tiny = std::exp(-30.0);
  const auto tolerance = [&](int, int) { return 4 * epsilon<float>() * tiny; };
  HL_ASSERT_OK(hl_binary_cross_entropy_with_logits(ctx(), c(out), c(logits), c(targets)));
  EXPECT_TRUE(out.is_near([&](int, int) { return tiny; }, tolerance));
  HL_ASSERT_OK(
      hl_binary_cross_entropy_with_logits_backward(ctx(), c(out), c(one), c(logits), c(targets)));
  EXPECT_TRUE(out.is_near([&](int, int j) { return j == 0 ? -tiny : tiny; }, tolerance));
}

TEST_P(Loss, GradientsMatchFiniteDifferences) {
  constexpr double kStep = 1e-5;
  Random random(1);
  const auto x = uniform<double>(device(), {3, 5}, random, -6, 6);
  const auto targets = uniform<double>(device(), {3, 5}, random, 0, 1);
  const auto dloss = row_of<double>(device(), {-1.5});
  TestMatrix<double> dx(device(), {3, 5});
  const auto check = [&](auto forward, auto backward, bool elementwise) {
    const auto loss_at = [&](int row, int col, double step) {
      const TestMatrix<double> moved(device(), {3, 5}, [&](int i, int j) {
        return x(i, j) + (i == row && j == col ? step : 0);
      });
      TestMatrix<double> loss(device(), elementwise ? Layout{3, 5} : Layout{1, 1});
      HL_EXPECT_OK(forward(ctx(), c(loss), c(moved), c(targets)));
      return loss.fetch()(row, col);
    };
    HL_ASSERT_OK(backward(ctx(), c(dx), c(dloss), c(x), c(targets)));
    EXPECT_TRUE(dx.is_near(
        [&](int i, int j) {
          return dloss(0, 0) * (loss_at(i, j, kStep) - loss_at(i, j, -kStep)) / (2 * kStep);
        },
        [](int, int) { return 1e-8; }));
  };
  check(hl_binary_cross_entropy_with_logits, hl_binary_cross_entropy_with_logits_backward, true);
  check(hl_mean_squared_error, hl_mean_squared_error_backward, false);
}

template <class T, class Scalar>
void check_squared_error_gradient(harness::Device& device, Layout shape, Random& random) {
  const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
  const auto x = whole_numbers<T>(device, layout(), random);
  const auto targets =
      whole_numbers<T>(device, random.one_in(3) ? random.layout(1, shape.cols) : layout(), random);
  // The second is a loss scale that float16 cannot hold.
  const auto dloss =
      row_of<Scalar>(device, {is_16_bit_v<Scalar> || shape.rows < 100 ? 512 : 0x1p16});
  TestMatrix<T> dx = random.one_in(3) ? x : TestMatrix<T>(device, layout());
  HL_ASSERT_OK(hl_mean_squared_error_backward(device.context().context(), c(dx), c(dloss), c(x),
                                              c(targets)));
  const auto wanted = [&](int i, int j) {
    return dloss(0, 0) * 2 * (x(i, j) - targets(i, j)) / shape.rows / shape.cols;
  };
  ASSERT_TRUE(
      dx.is_near(wanted, [&](int i, int j) { return 2 * epsilon<T>() * std::fabs(wanted(i, j)); }));
}

TEST_P(Loss, SquaredErrorGradientOfAnyLayout) {
  Random random(2);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 20 && !HasFailure(); ++trial) {
      const Layout shape = trial < 2 ? Layout{3 * trial, 3 - 3 * trial} : random.shape(5000);
      check_squared_error_gradient<T, T>(device(), shape, random);
      check_squared_error_gradient<T, compute_t<T>>(device(), shape, random);
    }
  });
}

TEST_P(Loss, VectorsStandBesideAColumnOfPredictions) {
  const Device& device = this->device().context();
  const Matrix<float> x({{1}, {2}, {3}, {6}}, device);
  const Vector<float> targets({1, 0, 4, 3}, device);
  Vector<float> loss(1, device);
  Vector<float> dx(4, device);
  mean_squared_error(loss, x, targets);
  mean_squared_error_backward(dx, loss, x, targets);
  EXPECT_THAT(loss.to_host(), ElementsAre(3.5));
  EXPECT_THAT(dx.to_host(), ElementsAre(0, 3.5, -1.75, 5.25));
}

}  // namespace
}  // namespace hl::test
