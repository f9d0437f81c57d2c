// Optimizer steps and clipping, against their papers' formulas in long double.

#include <hl_matrix.h>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using Real = long double;
using testing::ElementsAre;
using testing::FloatNear;

HL_TEST_ON_EACH_TARGET(Optimizer);
HL_TEST_ON_EACH_TARGET(Clip);

// Within a rounding to U, plus float's or double's errors in terms of a few units.
template <class U>
testing::AssertionResult is_close(TestMatrix<U>& got, const std::function<Real(int, int)>& wanted) {
  return got.is_near(wanted, [&](int i, int j) {
    const double magnitude = std::fabs(static_cast<double>(wanted(i, j)));
    return epsilon<U>() * magnitude + 8 * epsilon<compute_t<U>>() * (1 + magnitude);
  });
}

template <class Weight, class State, class T>
void check_sgd(harness::Device& device, Layout shape, Random& random) {
  const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
  const auto old_weights = uniform<Weight>(device, layout(), random, -2, 2);
  const auto old_velocity = uniform<State>(device, layout(), random, -2, 2);
  const auto gradient = uniform<T>(device, layout(), random, -2, 2);
  TestMatrix<Weight> weights = old_weights;
  TestMatrix<State> velocity = old_velocity;
  const double decay = random.one_in(2) ? 0 : 0.1;
  const int nesterov = random.between(0, 1);
  HL_ASSERT_OK(hl_sgd_step(device.context().context(), c(weights), c(velocity), c(gradient), 0.3,
                           0.9, decay, nesterov));
  const auto g = [&](int i, int j) { return gradient(i, j) + Real{decay} * old_weights(i, j); };
  const auto v = [&](int i, int j) { return 0.9 * old_velocity(i, j) + g(i, j); };
  ASSERT_TRUE(is_close(velocity, v));
  ASSERT_TRUE(is_close(weights, [&](int i, int j) {
    return old_weights(i, j) - 0.3 * (nesterov == 1 ? g(i, j) + 0.9 * v(i, j) : v(i, j));
  }));
}

template <class Weight, class State, class T>
void check_adam(harness::Device& device, Layout shape, Random& random) {
  constexpr double kRate = 0.2;
  constexpr double kBeta1 = 0.8;
  constexpr double kBeta2 = 0.99;
  const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
  const auto old_weights = uniform<Weight>(device, layout(), random, -2, 2);
  const auto old_m = uniform<State>(device, layout(), random, -1, 1);
  const auto old_v = uniform<State>(device, layout(), random, 0.1, 1);
  const auto gradient = uniform<T>(device, layout(), random, -2, 2);
  TestMatrix<Weight> weights = old_weights;
  TestMatrix<State> m = old_m;
  TestMatrix<State> v = old_v;
  const bool adamw = random.one_in(2);
  const int step = random.size(5000);
  const double decay = random.one_in(3) ? 0 : 0.1;
  const double eps = random.one_in(3) ? 0 : 0.05;
  HL_ASSERT_OK((adamw ? hl_adamw_step : hl_adam_step)(device.context().context(), c(weights), c(m),
                                                      c(v), c(gradient), step, kRate, kBeta1,
                                                      kBeta2, eps, decay));
  const auto g = [&](int i, int j) {
    return gradient(i, j) + Real{adamw ? 0 : decay} * old_weights(i, j);
  };
  const auto new_m = [&](int i, int j) { return kBeta1 * old_m(i, j) + (1 - kBeta1) * g(i, j); };
  const auto new_v = [&](int i, int j) {
    return kBeta2 * old_v(i, j) + (1 - kBeta2) * g(i, j) * g(i, j);
  };
  const Real m_bias = 1 - std::pow(Real{kBeta1}, step);
  const Real v_bias = 1 - std::pow(Real{kBeta2}, step);
  ASSERT_TRUE(is_close(m, new_m));
  ASSERT_TRUE(is_close(v, new_v));
  ASSERT_TRUE(is_close(weights, [&](int i, int j) {
    const Real direction = new_m(i, j) / m_bias / (std::sqrt(new_v(i, j) / v_bias) + eps);
    return old_weights(i, j) - kRate * (direction + (adamw ? decay * old_weights(i, j) : 0));
  }));
}

TEST_P(Optimizer, EachMixtureOfTypesInAnyLayout) {
  Random random(1);
  const auto check = [&](auto weight, auto state, auto gradient) {
    for (int trial = 0; trial < 16 && !HasFailure(); ++trial) {
      const Layout shape =
          trial < 2 ? Layout{3 * trial, 3 - 3 * trial} : random.shape(trial < 3 ? 60000 : 2000);
      check_sgd<decltype(weight), decltype(state), decltype(gradient)>(device(), shape, random);
      check_adam<decltype(weight), decltype(state), decltype(gradient)>(device(), shape, random);
    }
  };
  for_each_floating_type([&](auto element) {
    check(element, element, element);
    if constexpr (is_16_bit_v<decltype(element)>) {
      check(element, float{}, element);
      check(float{}, float{}, element);
    }
  });
}

// With a constant gradient, each step of Adam is the rate.
TEST_P(Optimizer, FloatMomentsKeepASmallHalfGradient) {
  const Device& device = this->device().context();
  Vector<float> weights({1, 1}, device);
  Vector<float> m(2, device);
  Vector<float> v(2, device);
  const Vector<half> gradient({1e-4F, -1e-4F}, device);
  for (int step = 1; step <= 10; ++step) adam_step(weights, m, v, gradient, step, 0.01);
  EXPECT_THAT(weights.to_host(), ElementsAre(FloatNear(0.9F, 1e-4F), FloatNear(1.1F, 1e-4F)));
}

TEST_P(Optimizer, WithoutMomentumTheOldVelocityDoesNotMatter) {
  const Device& device = this->device().context();
  Matrix<float> weights({{1}, {2}}, device);
  Vector<float> velocity(2, device);
  fill(velocity, kNan);
  sgd_step(weights, velocity, Vector<float>({4, -8}, device), 0.25);
  EXPECT_THAT(weights.to_host(), ElementsAre(0, 4));
  EXPECT_THAT(velocity.to_host(), ElementsAre(4, -8));
}

TEST_P(Optimizer, OtherMixturesAndBroadcastsAreRefused) {
  const TestMatrix<float> wide(device(), {2, 3});
  const TestMatrix<half> narrow[] = {{device(), {2, 3}}, {device(), {2, 3}}, {device(), {2, 3}}};
  const auto adam = [&](hl_view weights, hl_view m, hl_view v, hl_view gradient) {
    return hl_adam_step(ctx(), weights, m, v, gradient, 1, 0.1, 0.9, 0.9, 0, 0);
  };
  EXPECT_TRUE(refused(adam(c(wide), c(narrow[0]), c(narrow[1]), c(narrow[2])),
                      "m is float16, but weights is float32"));
  EXPECT_TRUE(refused(adam(c(narrow[0]), c(narrow[1]), c(wide), c(narrow[2])),
                      "v is float32, but m is float16"));
  EXPECT_TRUE(refused(adam(c(narrow[0]), c(narrow[1]), c(narrow[1]), c(narrow[2])), "overlaps v"));
  EXPECT_TRUE(refused(hl_sgd_step(ctx(), c(narrow[0]), c(narrow[1]),
                                  detail::block_of(c(narrow[2]), 0, 0, 1, 3), 0.1, 0, 0, 0),
                      "gradient is 1 x 3, which does not match 2 x 3"));
}

template <class Norm, class... T>
void check_clip(harness::Device& device, Random& random) {
  const auto draw = [&](auto element) {
    const Layout shape = random.one_in(8) ? Layout{0, 4} : random.shape(20000);
    return uniform<decltype(element)>(device, random.layout(shape.rows, shape.cols), random, -2, 2);
  };
  const auto check = [&](auto... matrices) {
    Real squares = 0;
    const auto add_squares = [&](const auto& x) {
      for (int i = 0; i < x.rows(); ++i) {
        for (int j = 0; j < x.cols(); ++j) squares += x(i, j) * x(i, j);
      }
    };
    (add_squares(matrices), ...);
    const auto total = static_cast<double>(std::sqrt(squares));
    const double max_norm = total * random.uniform(0, 1.5);
    const hl_view views[] = {c(matrices)...};
    TestMatrix<Norm> norm(device, random.layout(1, 1));
    HL_ASSERT_OK(
        hl_clip_by_global_norm(device.context().context(), c(norm), views, sizeof...(T), max_norm));
    ASSERT_TRUE(is_close(norm, [&](int, int) { return total; }));
    const auto check_scaled = [&](auto& x) {
      const auto old = x;
      const auto scaled = [&](int i, int j) { return old(i, j) * max_norm / (total + 1e-6); };
      ASSERT_TRUE(max_norm > total ? x.is(old) : is_close(x, scaled));
    };
    (check_scaled(matrices), ...);
  };
  std::apply(check, std::tuple{draw(T{})...});
}

TEST_P(Clip, AnyListOfMatrices) {
  Random random(2);
  for (int trial = 0; trial < 12 && !HasFailure(); ++trial) {
    check_clip<float, float, half, bfloat16, float>(device(), random);
    check_clip<double, double, double>(device(), random);
  }
}

TEST_P(Clip, ThroughTheClasses) {
  const Device& device = this->device().context();
  Matrix<float> both({{3000, 0}, {0, 4000}}, device);
  Vector<bfloat16> zeros(5, device);
  Vector<float> norm(1, device);
  clip_by_global_norm(norm, {both.col(0), zeros, both.col(1)}, kInf);
  EXPECT_THAT(both.to_host(), ElementsAre(3000, 0, 0, 4000));
  clip_by_global_norm(norm, {both, zeros}, 1250);
  EXPECT_THAT(norm.to_host(), ElementsAre(5000));
  EXPECT_THAT(both.to_host(), ElementsAre(750, 0, 0, 1000));
  clip_by_global_norm(norm, {}, 1);
  EXPECT_THAT(norm.to_host(), ElementsAre(0));
  fill(zeros, kNan);
  clip_by_global_norm(norm, {both, zeros}, 1);
  EXPECT_THAT(both.to_host(), testing::Each(testing::IsNan()));
}

TEST_P(Clip, AnInfiniteLimitChangesNothing) {
  auto x = row_of<float>(device(), {3e19, 1});
  const TestMatrix<float> norm(device(), {1, 1});
  const hl_view list[] = {c(x)};
  HL_ASSERT_OK(hl_clip_by_global_norm(ctx(), c(norm), list, 1, kInf));
  EXPECT_TRUE(x.is_row({3e19, 1}));
}

TEST_P(Clip, BadListsAreRefused) {
  TestMatrix<float> x(device(), {2, 3}, [](int, int) { return 7; });
  const TestMatrix<float> other(device(), {1, 3});
  const TestMatrix<float> norm(device(), {1, 1});
  const TestMatrix<half> narrow(device(), {1, 1});
  const hl_view twice[] = {c(x), c(other), detail::block_of(c(x), 1, 1, 1, 2)};
  EXPECT_TRUE(refused(hl_clip_by_global_norm(ctx(), c(norm), twice, 3, 1), "overlaps matrices[2]"));
  EXPECT_TRUE(refused(hl_clip_by_global_norm(ctx(), c(norm), twice, -1, 1), "count is -1"));
  EXPECT_TRUE(refused(hl_clip_by_global_norm(ctx(), c(norm), nullptr, 1, 1), "matrices is null"));
  EXPECT_TRUE(refused(hl_clip_by_global_norm(ctx(), c(narrow), twice, 1, 1),
                      "norm is float16, but must be float32 or float64"));
  EXPECT_TRUE(x.is_all(7));
}

}  // namespace
}  // namespace hl::test
