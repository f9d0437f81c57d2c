// The catalogue's values and derivatives, written apart from hl/ops. long double has the range to
// take the textbook formulas over all of float's, and over what matters of double's.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

namespace hl::test::reference {

using Real = long double;

class Activation {
 public:
  /// `a` and `b` are its parameters, if it has any.
  explicit Activation(const std::string& name, Real a = 0, Real b = 0)
      : formulas_(formulas_of(name)), a_(a), b_(b) {}

  Real value(Real x) const { return std::isnan(x) ? x : formulas_.value(x, a_, b_); }
  Real slope(Real x) const { return std::isnan(x) ? x : formulas_.slope(x, a_, b_); }

 private:
  struct Formulas {
    Real (*value)(Real x, Real a, Real b);
    Real (*slope)(Real x, Real a, Real b);
  };

  static Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }
  static Real sech2(Real x) { return std::pow(std::cosh(x), -2); }
  static Real softplus(Real x) { return x > 100 ? x : std::log1p(std::exp(x)); }
  static Real normal_cdf(Real x) { return std::erfc(-x / std::sqrt(2.0L)) / 2; }
  static Real normal_pdf(Real x) { return std::exp(-x * x / 2) / std::sqrt(2 * M_PIl); }
  static Real cubic(Real x) { return std::sqrt(2 / M_PIl) * (x + 0.044715L * x * x * x); }
  static Real cubic_slope(Real x) { return std::sqrt(2 / M_PIl) * (1 + 3 * 0.044715L * x * x); }

  static constexpr Real kSeluScale = 1.0507009873554804934193349852946L;
  static constexpr Real kSeluAlpha = 1.6732632423543772848170429916717L;

#define HL_OF_X(formula)                                                                  \
  []([[maybe_unused]] Real x, [[maybe_unused]] Real a, [[maybe_unused]] Real b) -> Real { \
    return formula;                                                                       \
  }
#define HL_PAIR(value, slope) {HL_OF_X(value), HL_OF_X(slope)}
// Far out, these are relu.
#define HL_SMOOTH_RELU(value, slope) \
  HL_PAIR(std::fabs(x) > 1000 ? std::max<Real>(x, 0) : value, std::fabs(x) > 1000 ? x > 0 : slope)

  static Formulas formulas_of(const std::string& name) {
    static const std::map<std::string, Formulas> all = {
        {"linear", HL_PAIR(x, 1)},
        {"relu", HL_PAIR(x > 0 ? x : 0, x > 0)},
        {"bounded_relu", HL_PAIR(std::min(std::max<Real>(x, 0), a), x > 0 && x < a)},
        {"leaky_relu", HL_PAIR(x > 0 ? x : a * x, x > 0 ? 1 : a)},
        {"elu", HL_PAIR(x > 0 ? x : a * std::expm1(x), x > 0 ? 1 : a * std::exp(x))},
        {"selu", HL_PAIR(kSeluScale * (x > 0 ? x : kSeluAlpha * std::expm1(x)),
                         kSeluScale * (x > 0 ? 1 : kSeluAlpha * std::exp(x)))},
        {"sigmoid", HL_PAIR(logistic(x), sech2(x / 2) / 4)},
        {"hard_sigmoid", HL_PAIR(std::clamp<Real>(x / 6 + 0.5L, 0, 1), (std::fabs(x) < 3) / 6.0L)},
        {"tanh", HL_PAIR(std::tanh(x), sech2(x))},
        {"scaled_tanh", HL_PAIR(a * std::tanh(b * x), (a * b * sech2(b * x)))},
        {"softplus", HL_PAIR(softplus(x), logistic(x))},
        {"softsign", HL_PAIR(std::isinf(x) ? std::copysign(1, x) : x / (1 + std::fabs(x)),
                             std::pow(1 + std::fabs(x), -2))},
        {"gelu", HL_SMOOTH_RELU(x * normal_cdf(x), normal_cdf(x) + x * normal_pdf(x))},
        {"gelu_tanh",
         HL_SMOOTH_RELU(x * logistic(2 * cubic(x)),
                        logistic(2 * cubic(x)) + x / 2 * sech2(cubic(x)) * cubic_slope(x))},
        {"silu", HL_SMOOTH_RELU(x * logistic(x), logistic(x) + x * sech2(x / 2) / 4)},
        {"mish", HL_SMOOTH_RELU(x * std::tanh(softplus(x)),
                                std::tanh(softplus(x)) + x * sech2(softplus(x)) * logistic(x))},
        {"hard_swish", HL_PAIR(x <= -3 ? 0 : (x >= 3 ? x : x * (x + 3) / 6),
                               x <= -3 ? 0 : (x >= 3 ? 1 : x / 3 + 0.5L))},
        {"abs", HL_PAIR(std::fabs(x), (x > 0) - (x < 0))},
        {"square", HL_PAIR(std::pow(x, 2), 2 * x)},
        {"exp", HL_PAIR(std::exp(x), std::exp(x))},
        {"log", HL_PAIR(std::log(x), 1 / x)},
        {"sqrt", HL_PAIR(std::sqrt(x), 1 / (2 * std::sqrt(x)))},
    };
    return all.at(name);
  }

#undef HL_SMOOTH_RELU
#undef HL_PAIR
#undef HL_OF_X

  Formulas formulas_;
  Real a_;
  Real b_;
};

}  // namespace hl::test::reference
