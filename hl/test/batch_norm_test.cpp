// Batch norm, against its definition in long double.

#include <hl_matrix.h>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using Real = long double;
using testing::ElementsAre;

HL_TEST_ON_EACH_TARGET(BatchNorm);

struct Column {
  Real mean = 0;
  Real variance = 0;
  Real spread = 0;
  Real dbeta = 0;
  Real dgamma = 0;

  Real normalized(Real x) const { return (x - mean) / spread; }
};

template <class T>
std::vector<Column> columns_of(const TestMatrix<T>& x, const TestMatrix<T>& dy, double eps) {
  std::vector<Column> columns(x.cols());
  for (int j = 0; j < x.cols(); ++j) {
    Column& column = columns[j];
    for (int i = 0; i < x.rows(); ++i) column.mean += x(i, j);
    column.mean /= x.rows();
    for (int i = 0; i < x.rows(); ++i) {
      column.variance += (x(i, j) - column.mean) * (x(i, j) - column.mean) / x.rows();
    }
    column.spread = std::sqrt(column.variance + eps);
    for (int i = 0; i < x.rows(); ++i) {
      column.dbeta += dy(i, j);
      column.dgamma += dy(i, j) * column.normalized(x(i, j));
    }
  }
  return columns;
}

// Within a rounding to U, plus float's or double's errors in terms as large as `size`.
template <class U>
testing::AssertionResult is_close(TestMatrix<U>& got, const std::function<Real(int, int)>& wanted,
                                  double size) {
  return got.is_near(wanted, [&](int i, int j) {
    const double magnitude = std::fabs(static_cast<double>(wanted(i, j)));
    return epsilon<U>() * magnitude + 16 * epsilon<compute_t<U>>() * (size + magnitude);
  });
}

// The matrices are T, and the views beside them S. The first two rows differ, so eps may be 0.
template <class T, class S>
void check_all_passes(harness::Device& device, Layout shape, double offset, Random& random) {
  hl_context* ctx = device.context().context();
  const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
  const auto row = [&](double low, double high) {
    return uniform<S>(device, random.layout(1, shape.cols), random, low, high);
  };
  const auto draw_x = [&](int i, int) {
    return offset + (i < 2 ? 4 * i - 2 : random.uniform(-3, 3));
  };
  const TestMatrix<T> x(device, layout(), draw_x);
  const auto dy = uniform<T>(device, layout(), random, -1, 1);
  const auto like = [&](const TestMatrix<T>& other) {
    return TestMatrix<T>(device, layout(), [&](int i, int j) { return other(i, j); });
  };
  const TestMatrix<S> gamma = row(-2, 2);
  const TestMatrix<S> beta = row(-2, 2);
  const double eps = random.one_in(2) ? 0 : 0.125;
  const std::vector<Column> columns = columns_of(x, dy, eps);
  device.context().set_threads(random.between(1, 5));

  TestMatrix<T> y = like(x);
  TestMatrix<S> mean = row(0, 1);
  TestMatrix<S> variance = row(0, 1);
  TestMatrix<S> running_mean = row(-1, 1);
  TestMatrix<S> running_variance = row(1, 2);
  const TestMatrix<S> old_mean = running_mean;
  const TestMatrix<S> old_variance = running_variance;
  HL_ASSERT_OK(hl_batch_norm(ctx, c(y), c(mean), c(variance), c(running_mean), c(running_variance),
                             c(random.one_in(3) ? y : x), c(gamma), c(beta), 0.25, eps));
  const auto trained = [&](int i, int j) {
    return columns[j].normalized(x(i, j)) * gamma(0, j) + beta(0, j);
  };
  const auto followed_mean = [&](int, int j) {
    return 0.75 * old_mean(0, j) + columns[j].mean / 4;
  };
  const auto followed_variance = [&](int, int j) {
    return 0.75 * old_variance(0, j) + columns[j].variance * shape.rows / (shape.rows - 1) / 4;
  };
  ASSERT_TRUE(is_close(y, trained, 2));
  ASSERT_TRUE(is_close(mean, [&](int, int j) { return columns[j].mean; }, 1));
  ASSERT_TRUE(is_close(variance, [&](int, int j) { return columns[j].variance; }, 1));
  ASSERT_TRUE(is_close(running_mean, followed_mean, 1));
  ASSERT_TRUE(is_close(running_variance, followed_variance, 1));

  y = like(x);
  HL_ASSERT_OK(hl_batch_norm_inference(ctx, c(y), c(random.one_in(3) ? y : x), c(mean), c(variance),
                                       c(gamma), c(beta), eps));
  const auto inferred = [&](int i, int j) {
    return (Real{x(i, j)} - mean(0, j)) / std::sqrt(Real{variance(0, j)} + eps) * gamma(0, j) +
           beta(0, j);
  };
  ASSERT_TRUE(is_close(y, inferred, 2));

  const int twin = random.between(0, 3);
  TestMatrix<T> dx = like(twin == 0 ? dy : x);
  TestMatrix<S> dgamma = row(0, 1);
  TestMatrix<S> dbeta = row(0, 1);
  HL_ASSERT_OK(hl_batch_norm_backward(ctx, c(dx), c(dgamma), c(dbeta), c(twin == 0 ? dx : dy),
                                      c(twin == 1 ? dx : x), c(gamma), eps));
  const auto gradient = [&](int i, int j) {
    const Column& column = columns[j];
    const Real shared = (column.dbeta + column.normalized(x(i, j)) * column.dgamma) / shape.rows;
    return gamma(0, j) / column.spread * (dy(i, j) - shared);
  };
  ASSERT_TRUE(is_close(dx, gradient, 2));
  ASSERT_TRUE(
      is_close(dgamma, [&](int, int j) { return columns[j].dgamma; }, 2 * std::sqrt(shape.rows)));
  ASSERT_TRUE(is_close(dbeta, [&](int, int j) { return columns[j].dbeta; }, std::sqrt(shape.rows)));
}

TEST_P(BatchNorm, AnyLayout) {
  Random random(1);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 30 && !HasFailure(); ++trial) {
      Layout shape = random.shape(trial < 2 ? 100000 : 3000);
      if (trial == 2) shape = {random.between(3000, 5000), random.between(3, 9)};
      shape.rows = std::max(shape.rows, 2);
      SCOPED_TRACE(shape);
      trial % 2 == 0 ? check_all_passes<T, T>(device(), shape, 0, random)
                     : check_all_passes<T, compute_t<T>>(device(), shape, 0, random);
    }
  });
}

TEST_P(BatchNorm, ALargeOffsetCostsNoAccuracy) {
  Random random(2);
  for (const Layout shape : {Layout{4, 3}, {33, 17}, {1000, 40}, {50000, 3}}) {
    SCOPED_TRACE(shape);
    check_all_passes<float, float>(device(), shape, 4e4, random);
    check_all_passes<float, float>(device(), shape, -3e6, random);
    check_all_passes<half, float>(device(), shape, 1000, random);
  }
}

TEST_P(BatchNorm, GradientsMatchFiniteDifferences) {
  constexpr int kRows = 5;
  constexpr double kStep = 1e-5;
  Random random(3);
  // x, with gamma and beta as two more rows; and their gradients.
  const auto inputs = uniform<double>(device(), {kRows + 2, 3}, random, -2, 2);
  TestMatrix<double> gradients(device(), {kRows + 2, 3});
  const auto dy = uniform<double>(device(), {kRows, 3}, random, -1, 1);
  const auto rows = [](const TestMatrix<double>& matrix, int first, int count = 1) {
    return detail::block_of(c(matrix), first, 0, count, 3);
  };
  const auto loss_at = [&](int row, int col, double step) {
    const TestMatrix<double> moved(device(), {kRows + 2, 3}, [&](int i, int j) {
      return inputs(i, j) + (i == row && j == col ? step : 0);
    });
    TestMatrix<double> y(device(), {kRows, 3});
    const TestMatrix<double> unused(device(), {4, 3});
    HL_EXPECT_OK(hl_batch_norm(ctx(), c(y), rows(unused, 0), rows(unused, 1), rows(unused, 2),
                               rows(unused, 3), rows(moved, 0, kRows), rows(moved, kRows),
                               rows(moved, kRows + 1), 0.1, 0.01));
    y.fetch();
    double loss = 0;
    for (int k = 0; k < 3 * kRows; ++k) loss += y(k / 3, k % 3) * dy(k / 3, k % 3);
    return loss;
  };
  HL_ASSERT_OK(hl_batch_norm_backward(ctx(), rows(gradients, 0, kRows), rows(gradients, kRows),
                                      rows(gradients, kRows + 1), c(dy), rows(inputs, 0, kRows),
                                      rows(inputs, kRows), 0.01));
  EXPECT_TRUE(gradients.is_near(
      [&](int i, int j) { return (loss_at(i, j, kStep) - loss_at(i, j, -kStep)) / (2 * kStep); },
      [](int, int) { return 1e-8; }));
}

struct Layer {
  explicit Layer(const Device& device)
      : gamma({1, 2}, device),
        beta({0, 10}, device),
        mean(2, device),
        variance(2, device),
        running_mean({static_cast<float>(kNan), 7}, device),
        running_variance(running_mean) {}

  void train(Matrix<float>& x, double momentum) {
    batch_norm(x, mean, variance, running_mean, running_variance, x, gamma, beta, momentum, 0);
  }

  Vector<float> gamma, beta, mean, variance, running_mean, running_variance;
};

TEST_P(BatchNorm, MomentumOfZeroAndOne) {
  Layer layer(device().context());
  Matrix<float> x({{1, 4}, {3, 0}}, device().context());
  layer.train(x, 1);
  EXPECT_THAT(x.to_host(), ElementsAre(-1, 12, 1, 8));
  EXPECT_THAT(layer.variance.to_host(), ElementsAre(1, 4));
  fill(x, kNan);
  layer.train(x, 0);
  EXPECT_THAT(layer.running_mean.to_host(), ElementsAre(2, 2));
  EXPECT_THAT(layer.running_variance.to_host(), ElementsAre(2, 8));
  EXPECT_THAT(error_of([&] { layer.train(x, 1.5); }), testing::HasSubstr("momentum is 1.5"));
}

TEST_P(BatchNorm, BatchesOfNoRowsAndOfOne) {
  const Device& device = this->device().context();
  Layer layer(device);
  Matrix<float> none(0, 2, device);
  layer.train(none, 0.5);
  EXPECT_THAT(layer.mean.to_host(), testing::Each(testing::IsNan()));
  EXPECT_EQ(layer.running_mean.to_host()[1], 7);
  batch_norm_backward(none, layer.mean, layer.variance, none, none, layer.gamma);
  EXPECT_THAT(layer.mean.to_host(), ElementsAre(0, 0));
  EXPECT_THAT(layer.variance.to_host(), ElementsAre(0, 0));

  Matrix<float> one({{3, 18}}, device);
  EXPECT_THAT(error_of([&] { layer.train(one, 0.5); }), testing::HasSubstr("x.rows is 1"));
  batch_norm_inference(one, one, layer.beta, layer.variance, layer.gamma, layer.beta, 4);
  EXPECT_THAT(one.to_host(), ElementsAre(1.5, 18));

  Matrix<float> no_columns(3, 0, device);
  Vector<float> empty(0, device);
  EXPECT_NO_THROW(batch_norm(no_columns, empty, empty, empty, empty, no_columns, empty, empty));
}

}  // namespace
}  // namespace hl::test
