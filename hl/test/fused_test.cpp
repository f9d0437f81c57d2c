// libhl's activations with a bias or a gate.

#include <hl_matrix.h>

#include "hl/test/catalogue_support.h"

namespace hl::test {
namespace {

using parity::Values;
using reference::Real;

HL_TEST_ON_EACH_DEVICE(Fused);
HL_TEST_ON_EACH_TARGET(BiasGradient);

TEST_P(Fused, ElementwiseFormsOfEachActivation) {
  for (const Listed& listed : catalogue()) {
    const reference::Activation& f = listed.exact;
    for (const hl_dtype dtype : kFloatingTypes) {
      parity::Options options;
      options.trials = 8;
      options.seed = listed.kind * 4 + dtype;
      // A product of two subnormals is 0 in float, and then NaN beside an infinity.
      options.special_values = false;
      const auto check = [&](const char* name, const std::function<void(Values&)>& formula) {
        const Via via = options.seed % 3 == 0 ? Via::classes : Via::c;
        EXPECT_TRUE(
            passes(check_layouts(table_subject(name, dtype, via, listed.choice_scalars(), formula),
                                 targets(), options)));
      };
      check("bias_activate", [&](Values& v) { v[0] = f.value(v[1] + v[2]); });
      check("gated_activate", [&](Values& v) { v[0] = f.value(v[1]) * v[2]; });
      check("gated_activate_backward", [&](Values& v) {
        v[0] = v[2] * v[4] * f.slope(v[3]);
        v[1] = v[2] * f.value(v[3]);
      });
    }
  }
}

TEST_P(Fused, BothGatesMayBeHalvesOfOneMatrix) {
  const Device& device = this->device().context();
  Matrix<float> both({{1, -2, 3, 4}, {5, 6, -7, 8}}, device);
  const Matrix<float> dy({{1, 10}, {100, 1000}}, device);
  auto a = both.col_range(0, 2);
  auto b = both.col_range(2, 2);
  gated_activate_backward(a, b, dy, a, b, activation::relu{});
  EXPECT_THAT(both.to_host(), testing::ElementsAre(3, 0, 1, 0, -700, 8000, 500, 6000));
}

TEST_P(Fused, OutputsAreNeverBroadcast) {
  const TestMatrix<float> x(device(), {3, 4});
  const TestMatrix<float> row(device(), {1, 4});
  const TestMatrix<float> sums(device(), {1, 4});
  TestMatrix<float> out(device(), {3, 4}, [](int, int) { return 7; });
  const hl_activation f{HL_ACTIVATION_RELU, 0, 0};
  EXPECT_TRUE(refused(hl_gated_activate_backward(ctx(), c(out), c(row), c(x), c(x), c(x), f),
                      "db is 1 x 4, which does not match 3 x 4"));
  EXPECT_TRUE(refused(hl_gated_activate_backward(ctx(), c(out), c(out), c(x), c(x), c(x), f),
                      "overlaps db"));
  EXPECT_TRUE(refused(hl_bias_activate_backward(ctx(), c(out), c(sums), c(row), c(x), c(row), f),
                      "dy is 1 x 4, which does not match 3 x 4"));
  EXPECT_TRUE(refused(hl_bias_activate_backward(ctx(), c(out), c(row), c(x), c(x), c(row), f),
                      "overlaps bias"));
  EXPECT_TRUE(out.is_all(7));
}

// With square and whole numbers everything is exact, so one element too many or too few shows.
template <class T, class Sum>
void check_exact_sums(harness::Device& device, Layout shape, Random& random) {
  const bool packed = random.one_in(2);
  const int shared_padding = random.one_in(2) ? -shape.cols & 7 : -1;
  const auto layout = [&] {
    Layout chosen = packed ? shape : random.layout(shape.rows, shape.cols);
    if (!packed && shared_padding >= 0) chosen.padding = shared_padding;
    if (packed && random.one_in(8)) chosen.before = 1;
    return chosen;
  };
  const auto dy = whole_numbers<T>(device, layout(), random, 2);
  const auto x = whole_numbers<T>(device, layout(), random, 3);
  const auto bias = whole_numbers<T>(device, random.layout(1, shape.cols), random, 3);
  TestMatrix<T> dx =
      random.one_in(4) ? (random.one_in(2) ? dy : x) : TestMatrix<T>(device, layout());
  TestMatrix<Sum> dbias(device, random.layout(1, shape.cols));
  device.context().set_threads(random.between(1, 5));
  HL_ASSERT_OK(hl_bias_activate_backward(device.context().context(), c(dx), c(dbias), c(dy), c(x),
                                         c(bias), {HL_ACTIVATION_SQUARE, 0, 0}));
  const auto wanted = [&](int i, int j) { return dy(i, j) * 2 * (x(i, j) + bias(0, j)); };
  ASSERT_TRUE(dx.is(wanted));
  ASSERT_TRUE(dbias.is([&](int, int j) {
    double sum = 0;
    for (int i = 0; i < shape.rows; ++i) sum += wanted(i, j);
    return sum;
  })) << shape;
}

TEST_P(BiasGradient, AnyLayout) {
  Random random(1);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 120 && !HasFailure(); ++trial) {
      Layout shape = random.shape(trial < 12 ? 400000 : 4000);
      if (trial % 10 == 9) shape = {random.between(1024, 9000), random.between(1, 40)};
      if (trial % 50 == 49) (random.one_in(2) ? shape.rows : shape.cols) = 0;
      trial % 2 == 0 ? check_exact_sums<T, T>(device(), shape, random)
                     : check_exact_sums<T, compute_t<T>>(device(), shape, random);
    }
  });
}

TEST_P(BiasGradient, EachActivation) {
  Random random(2);
  for (const Listed& f : catalogue()) {
    for_each_floating_type([&](auto element) {
      using T = decltype(element);
      for (const Layout shape : {Layout{21, 16}, Layout{21, 13}}) {
        const auto dy = uniform<T>(device(), shape, random, -2, 2);
        const auto x = uniform<T>(device(), shape, random, -4, 4);
        const auto bias = uniform<T>(device(), {1, shape.cols}, random, -1, 1);
        TestMatrix<T> dx(device(), shape);
        TestMatrix<compute_t<T>> dbias(device(), {1, shape.cols});
        const hl_view views[] = {c(dx), c(dbias), c(dy), c(x), c(bias)};
        call(*harness::find_table_op("bias_activate_backward"), Via::classes, device().context(),
             views, f.choice_scalars());
        const auto wanted = [&](int i, int j) {
          return dy(i, j) * f.exact.slope(static_cast<compute_t<T>>(x(i, j) + bias(0, j)));
        };
        ASSERT_TRUE(dx.is_near(wanted, [&](int i, int j) {
          return (epsilon<T>() + 16 * epsilon<compute_t<T>>()) * (1 + std::fabs(wanted(i, j)));
        })) << f.name;
        const auto column_sum = [&](int j, bool of_sizes) {
          Real sum = 0;
          for (int i = 0; i < shape.rows; ++i) sum += of_sizes ? std::fabs(dx(i, j)) : dx(i, j);
          return sum;
        };
        ASSERT_TRUE(dbias.is_near(
            [&](int, int j) { return column_sum(j, false); },
            [&](int, int j) { return 8 * epsilon<compute_t<T>>() * column_sum(j, true); }))
            << f.name;
      }
    });
  }
}

TEST_P(BiasGradient, IsAccurateAndRepeatable) {
  for (const Layout shape : {Layout{400000, 3}, {300000, 3, 2}, {3000, 256}, {700, 1001}}) {
    std::vector<double> first;
    for (const int shift : {0, 1}) {
      Random random(3);
      const Layout layout{shape.rows, shape.cols, shape.padding, shift};
      const auto dy = uniform<float>(device(), layout, random, 1, 2);
      const TestMatrix<float> dx(device(), layout);
      const auto bias = uniform<float>(device(), {1, shape.cols}, random, 1, 2);
      TestMatrix<float> dbias(device(), {1, shape.cols});
      HL_ASSERT_OK(hl_set_threads(ctx(), 1 + 5 * shift));
      HL_ASSERT_OK(hl_bias_activate_backward(ctx(), c(dx), c(dbias), c(dy), c(dy), c(bias),
                                             {HL_ACTIVATION_RELU, 0, 0}));
      const auto sum = [&](int, int j) {
        double total = 0;
        for (int i = 0; i < shape.rows; ++i) total += dy(i, j);
        return total;
      };
      ASSERT_TRUE(dbias.is_near(sum, [&](int, int) { return 8 * epsilon<float>() * shape.rows; }));
      for (int j = 0; shift == 0 && j < shape.cols; ++j) first.push_back(dbias(0, j));
      EXPECT_TRUE(dbias.is_row(first));
    }
  }
}

}  // namespace
}  // namespace hl::test
