// Activations as a user writes them: derived gradients, derivatives of their own, and fused forms.

#include <hl_matrix.h>
#include <hl_parity.h>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_DEVICE(UsersActivation);

struct Mish {
  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    return x * hl::tanh(hl::softplus(x));
  }
};
HL_ACTIVATION_TEST(Mish);

TEST(Mish, SharesItsSuiteWithTheKit) { EXPECT_NEAR(Mish{}(1.0), 0.8650984, 1e-7); }

// One rule of differentiation for each `which`, with an inner function for the chain rule.
struct Rule {
  static constexpr int kCount = 28;
  int which;

  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    const T u = 0.75F * x - 1;
    const T positive = x * x + 0.5F;
    T sum = x;
    // clang-format off
    switch (which) {
      case 0: return hl::exp(u);
      case 1: return hl::exp2(u);
      case 2: return hl::expm1(u);
      case 3: return hl::log(positive);
      case 4: return hl::log2(positive);
      case 5: return hl::log1p(positive);
      case 6: return hl::sin(u);
      case 7: return hl::cos(u);
      case 8: return hl::atan(u);
      case 9: return hl::tanh(u);
      case 10: return hl::erf(u);
      case 11: return hl::erfc(u);
      case 12: return hl::sqrt(positive);
      case 13: return hl::rsqrt(positive);
      case 14: return hl::sigmoid(u);
      case 15: return hl::softplus(u);
      case 16: return hl::normal_cdf(u);
      case 17: return hl::pow(u, 3);
      case 18: return hl::pow(2, u);
      case 19: return hl::pow(positive, hl::sigmoid(x));
      case 20: return x * hl::floor(x) + hl::ceil(x) - hl::rint(x);
      case 21: return hl::abs(u);
      case 22: return hl::max(u, -x) + 3 * hl::min(x, 2);
      case 23: return hl::clamp(u, -2, positive);
      case 24: return u / positive - 2 / positive + (+x) / 4;
      case 25: sum += 2; sum *= u; sum -= x; sum /= positive; return sum;
      case 26: if (x >= 1 && x != 7) return x * x; return hl::isnan(x) || x <= -2 ? 5 : -x;
      default: return hl::min(x, hl::highest<T>) * (1 / highest<T> + 2);
    }
    // clang-format on
  }
};

TEST_P(UsersActivation, EveryRuleMatchesFiniteDifferences) {
  for (int which = 0; which < Rule::kCount; ++which) {
    const Rule rule{which};
    const parity::Formula formula{[&](parity::Real x) { return rule(parity::Widest(x)); }, 0x1p-63};
    parity::Subject subject =
        parity::apply_subject<float>(detail::text("rule ", which), backward(rule));
    subject.operands[1].follows_domain = false;
    EXPECT_TRUE(passes(check_gradient(subject, formula, targets(), {})));
    // On the GPU, 16-bit data has math of its own.
    const parity::Subject coarse = parity::apply_subject<half>(subject.name, gated_backward(rule));
    parity::Options ordinary;
    ordinary.special_values = false;
    ordinary.low = -5;
    ordinary.high = 5;
    ordinary.floor = 25;
    EXPECT_TRUE(passes(check_precision(coarse, targets(), ordinary, 4000)));
    for (const double x : {-2.3, 0.4, 3.7}) {
      const double quotient = (rule(x + 1e-6) - rule(x - 1e-6)) / 2e-6;
      EXPECT_NEAR(differentiate(rule, x).slope, quotient, 1e-7) << which;
    }
  }
}

template <class F>
float slope_of(F f, float x) {
  return differentiate(f, x).slope;
}

TEST(Dual, AKinkHasTheSlopeOfTheArmTaken) {
  EXPECT_EQ(slope_of([](auto x) { return x > 0 ? x : 0; }, 0), 0);
  EXPECT_EQ(slope_of([](auto x) { return x < 0 ? 0 : x; }, 0), 1);
  EXPECT_EQ(slope_of([](auto x) { return hl::max(x, 0); }, 0), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::max(0, x); }, 0), 1);
  EXPECT_EQ(slope_of([](auto x) { return hl::min(x, 0); }, 0), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::abs(x); }, 0), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::floor(x); }, 0), 0);
  EXPECT_EQ(slope_of([](auto x) { return x > 0.1 ? x : 0; }, 0.1F), 1);
}

TEST(Dual, ConstantsFoldWhileCompiling) {
  constexpr Dual<float> kQuarter = -Dual<float>(1) / 2 * -0.5 + 1 - 1;
  EXPECT_EQ(kQuarter.value, 0.25F);
  EXPECT_EQ(kQuarter.slope, 0);
}

// Its denominator's slope overflows near -10, a little before the denominator does.
struct TanhGelu {
  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    constexpr T kRate = T(3.1915382) / 2;
    return x / (1 + hl::exp(-kRate * (x + 0.044715F * x * x * x)));
  }
};
HL_ACTIVATION_TEST(TanhGelu, bfloat16);

TEST(Dual, AFunctionThatHasFlattenedOutHasNoNanSlope) {
  const auto swish = [](auto x) { return x / (1 + hl::exp(-x)); };
  EXPECT_EQ(slope_of(swish, -202), 0);
  EXPECT_EQ(slope_of(swish, 202), 1);
  EXPECT_EQ(slope_of(Mish{}, INFINITY), 1);
  EXPECT_NEAR(slope_of([](auto x) { return x / (1 + hl::exp(-1.702F * x)); }, -52), 0, 1e-35);
  EXPECT_EQ(slope_of([](auto x) { return 1 / (1 + hl::sqrt(x)); }, 0), -INFINITY);
  EXPECT_EQ(slope_of([](auto x) { return x * hl::rsqrt(1 + hl::exp(-x)); }, -100), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::pow(1 + hl::exp(-x), -1); }, -100), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::tanh(x * x * x); }, 1e30F), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::sqrt(hl::max(x, 0)); }, -1), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::pow(x, 2); }, -3), -6);
  EXPECT_EQ(slope_of([](auto x) { return hl::pow(x, 0); }, 0), 0);
  EXPECT_EQ(slope_of([](auto x) { return hl::pow(0, x); }, 2), 0);
  EXPECT_EQ(slope_of([](auto x) { return x * std::numeric_limits<decltype(x)>::epsilon(); }, 1),
            0x1p-23F);
}

// Its gradient is not its slope, which shows whose is used.
struct RoundStraightThrough {
  HL_HOST_DEVICE float operator()(float x) const { return hl::rint(x); }
  HL_HOST_DEVICE float derivative(float x) const { return hl::abs(x) < 2 ? 1 : 0; }
};

struct Logistic {
  float rate;

  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    return 1 / (1 + hl::exp(-rate * x));
  }
  template <class T>
  HL_HOST_DEVICE T derivative_from_output(T y) const {
    return rate * y * (1 - y);
  }
};
HL_ACTIVATION_TEST(Logistic, float).with(Logistic{1.5F});

TEST_P(UsersActivation, ItsOwnDerivativeIsUsed) {
  const Device& device = this->device().context();
  Vector<float> x({0.25F, -1.5F, 7, NAN}, device);
  hl::apply(backward(RoundStraightThrough{}), x, Vector<float>({3}, device), x);
  EXPECT_THAT(x.to_host(), testing::ElementsAre(3, 3, 0, testing::IsNan()));
}

struct Cube {
  float factor;

  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    return factor * x * x * x;
  }
};

TEST_P(UsersActivation, FusedForms) {
  using testing::ElementsAre;
  const Device& device = this->device().context();
  const Cube f{2};
  const Matrix<float> x({{1, 2}, {-1, 0}}, device);
  const Matrix<float> dy({{1, 10}, {100, 1000}}, device);
  const Vector<float> bias({2, -1}, device);
  Matrix<float> out(2, 2, device);
  Matrix<float> other(2, 2, device);
  Vector<float> dbias(2, device);

  hl::apply(bias_forward(f), out, x, bias);
  EXPECT_THAT(out.to_host(), ElementsAre(54, 2, 2, -2));
  bias_backward(f, out, dbias, dy, x, bias);
  EXPECT_THAT(out.to_host(), ElementsAre(54, 60, 600, 6000));
  EXPECT_THAT(dbias.to_host(), ElementsAre(654, 6060));
  hl::apply(gated_forward(f), out, x, dy);
  EXPECT_THAT(out.to_host(), ElementsAre(2, 160, -200, 0));
  hl::apply(gated_backward(f), out, other, dy, x, x);
  EXPECT_THAT(out.to_host(), ElementsAre(6, 480, -600, 0));
  EXPECT_THAT(other.to_host(), ElementsAre(2, 160, -200, 0));
  EXPECT_EQ(error_of([&] { bias_backward(f, out, dbias, dy, x, x); }),
            "hl::bias_backward: bias is 2 x 2, which does not match 1 x 2");
}

}  // namespace
}  // namespace hl::test
