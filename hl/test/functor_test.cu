// The ready-made apply functors, against their formulas.

#include "hl/test/support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Functor);

constexpr std::initializer_list<double> kFirst = {0.5,  2,     -3, 0,   7.25, kNan,
                                                  kInf, -kInf, 1,  100, -202, 89};
constexpr std::initializer_list<double> kSecond = {3, -2, 2, 4, 0.5, 1, 2, 3, kNan, 0.25, 0, -1};
constexpr std::initializer_list<double> kThird = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

// Runs op on Count rows, and checks the first against formula(old a, b, c, d).
template <int Count, class Op, class Formula>
void check(harness::Device& device, Op op, Formula formula) {
  auto a = row_of<float>(device, kFirst);
  const auto b = row_of<float>(device, kSecond);
  const auto c = row_of<float>(device, kFirst);
  const auto d = row_of<float>(device, kThird);
  if constexpr (Count == 1) hl::apply(op, a.view());
  if constexpr (Count == 2) hl::apply(op, a.view(), b.view());
  if constexpr (Count == 3) hl::apply(op, a.view(), b.view(), c.view());
  if constexpr (Count == 4) hl::apply(op, a.view(), b.view(), c.view(), d.view());
  const auto expected = [&](int, int j) {
    return static_cast<float>(
        formula(kFirst.begin()[j], kSecond.begin()[j], kFirst.begin()[j], kThird.begin()[j]));
  };
  EXPECT_TRUE(a.is_near(expected, [&](int i, int j) {
    return 1e-6 * std::abs(expected(i, j)) + 1e-44;
  })) << typeid(op).name();
}

#define HL_CHECK(count, op, formula)                                                               \
  check<count>(device(), op,                                                                       \
               []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c, \
                  [[maybe_unused]] double d) { return formula; })

double unless_nan(double x, double y, double result) {
  return std::isunordered(x, y) ? kNan : result;
}

TEST_P(Functor, OfOneValue) {
  HL_CHECK(1, unary::negate{}, -a);
  HL_CHECK(1, unary::square{}, (a * a));
  HL_CHECK(1, unary::abs{}, std::abs(a));
  HL_CHECK(1, unary::sign{}, unless_nan(a, a, (a > 0) - (a < 0)));
  HL_CHECK(1, unary::reciprocal{}, 1 / a);
  HL_CHECK(1, unary::sqrt{}, std::sqrt(a));
  HL_CHECK(1, unary::rsqrt{}, 1 / std::sqrt(a));
  HL_CHECK(1, unary::exp{}, std::exp(a));
  HL_CHECK(1, unary::log{}, std::log(a));
  HL_CHECK(1, unary::tanh{}, std::tanh(a));
  HL_CHECK(1, unary::sigmoid{}, 1 / (1 + std::exp(-a)));
  HL_CHECK(1, unary::softplus{}, std::log1p(std::exp(a)));
  HL_CHECK(1, unary::relu{}, unless_nan(a, a, std::max(a, 0.0)));
  HL_CHECK(2, binary::copy{}, b);
  HL_CHECK(2, binary::tanh{}, std::tanh(b));
}

TEST_P(Functor, OfTwoValues) {
  HL_CHECK(2, binary::add{}, a + b);
  HL_CHECK(2, binary::subtract{}, a - b);
  HL_CHECK(2, binary::multiply{}, (a * b));
  HL_CHECK(2, binary::divide{}, a / b);
  HL_CHECK(2, binary::max{}, unless_nan(a, b, std::max(a, b)));
  HL_CHECK(2, binary::min{}, unless_nan(a, b, std::min(a, b)));
  HL_CHECK(2, binary::pow{}, std::pow(a, b));
  HL_CHECK(2, binary::squared_diff{}, std::pow(a - b, 2));
  HL_CHECK(2, binary::abs_diff{}, std::abs(a - b));
  HL_CHECK(3, ternary::subtract{}, b - c);
}

TEST_P(Functor, WithScalarsOrMoreOperands) {
  HL_CHECK(1, unary::fill{2.5}, 2.5);
  HL_CHECK(1, unary::scale{-3}, -3 * a);
  HL_CHECK(1, unary::add_scalar{4}, a + 4);
  HL_CHECK(1, (unary::clamp{-1, 3}), unless_nan(a, a, std::clamp(a, -1.0, 3.0)));
  HL_CHECK(2, (binary::axpby{2, 3}), 2 * b + 3 * a);
  HL_CHECK(2, (binary::axpby{2, 0}), 2 * b);
  HL_CHECK(3, ternary::add_product{}, a + b * c);
  HL_CHECK(4, quaternary::multiply_add{}, (b * c + d));
  HL_CHECK(4, quaternary::select{}, b != 0 ? c : d);
}

TEST_P(Functor, IntegersStayExact) {
  auto a = row_of<int>(device(), {2000000001, -7, 16777217});
  hl::apply(unary::abs{}, a.view());
  hl::apply(unary::add_scalar{2}, a.view());
  EXPECT_TRUE(a.is_row({2000000003, 9, 16777219}));
  hl::apply(unary::scale{0.5}, a.view());
  EXPECT_TRUE(a.is_row({1000000001, 4, 8388609}));
}

}  // namespace
}  // namespace hl::test
