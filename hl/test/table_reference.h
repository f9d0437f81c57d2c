// What the table's aggregates and element-wise ops, but for activations, should give, written apart
// from hl/ops.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace hl::test::reference {

using Real = long double;
using Values = std::vector<Real>;

inline Real least(Real a, Real b) { return std::isnan(a) || std::isnan(b) ? NAN : std::fmin(a, b); }
inline Real most(Real a, Real b) { return -least(-a, -b); }

inline Real log_sigmoid(Real x) {
  return x < 0 ? x - std::log1p(std::exp(x)) : -std::log1p(std::exp(-x));
}

/// A term with a weight of 0 is left out, even if its logarithm is infinite.
inline Real cross_entropy(Real logit, Real target) {
  if (std::isinf(logit)) return target == (logit > 0) ? 0 : logit * ((logit > 0) - target);
  return -target * log_sigmoid(logit) - (1 - target) * log_sigmoid(-logit);
}

/// Of the inputs and then the scalars, in the order of the parameters.
using Elementwise = Real (*)(const Values& v);

#define HL_FORMULA(formula) [](const Values& v) -> Real { return formula; }

/// An op that ends in _scalar has the formula of the one that does not.
inline Elementwise elementwise(const std::string& name) {
  static const std::map<std::string, Elementwise> formulas = {
      {"copy", HL_FORMULA(v[0])},
      {"fill", HL_FORMULA(v[0])},
      {"add", HL_FORMULA(v[0] + v[1])},
      {"subtract", HL_FORMULA(v[0] - v[1])},
      {"multiply", HL_FORMULA(v[0] * v[1])},
      {"divide", HL_FORMULA(v[0] / v[1])},
      {"pow", HL_FORMULA(std::pow(v[0], v[1]))},
      {"min", HL_FORMULA(least(v[0], v[1]))},
      {"max", HL_FORMULA(most(v[0], v[1]))},
      {"affine", HL_FORMULA(v[1] * v[0] + v[2])},
      {"axpby", HL_FORMULA(v[2] * v[0] + (v[3] == 0 ? 0 : v[3] * v[1]))},
      {"multiply_add", HL_FORMULA(v[0] * v[1] + v[2])},
      {"clamp", HL_FORMULA(least(most(v[0], v[1]), v[2]))},
      {"select", HL_FORMULA(v[0] == 0 ? v[2] : v[1])},
      {"equal", HL_FORMULA(v[0] == v[1])},
      {"not_equal", HL_FORMULA(v[0] != v[1])},
      {"less", HL_FORMULA(v[0] < v[1])},
      {"less_equal", HL_FORMULA(v[0] <= v[1])},
      {"greater", HL_FORMULA(v[0] > v[1])},
      {"greater_equal", HL_FORMULA(v[0] >= v[1])},
      {"negate", HL_FORMULA(-v[0])},
      {"sign", HL_FORMULA(std::isnan(v[0]) ? NAN : (v[0] > 0) - (v[0] < 0))},
      {"rsqrt", HL_FORMULA(1 / std::sqrt(v[0]))},
      {"relu_backward_from_output", HL_FORMULA(v[0] * (std::isnan(v[1]) ? NAN : v[1] > 0))},
      {"sigmoid_backward_from_output", HL_FORMULA(v[0] * (v[1] * (1 - v[1])))},
      {"tanh_backward_from_output", HL_FORMULA(v[0] * (1 - v[1] * v[1]))},
      {"reciprocal", HL_FORMULA(1 / v[0])},
      {"l1_shrink", HL_FORMULA(std::copysign(most(std::fabs(v[0]) - v[1], 0), v[0]))},
      {"binary_cross_entropy_with_logits", HL_FORMULA(cross_entropy(v[0], v[1]))},
      {"binary_cross_entropy_with_logits_backward",
       HL_FORMULA(v[0] * (v[1] > 0 ? 1 - v[2] - 1 / (1 + std::exp(v[1]))
                                   : 1 / (1 + std::exp(-v[1])) - v[2]))},
  };
  return formulas.at(name.substr(0, name.find("_scalar")));
}

#undef HL_FORMULA

/// The values behind one result. `b` is empty for an op of one input.
struct Line {
  Values a;
  Values b;
  Values scalars;
  Real old;

  template <class Term>
  Real sum(Term term) const {
    Real total = 0;
    for (size_t k = 0; k < a.size(); ++k) total += term(a[k], b.empty() ? 0 : b[k]);
    return total;
  }
  Real sum() const { return std::accumulate(a.begin(), a.end(), Real{0}); }
  Real dot() const { return sum(std::multiplies<>()); }
  Real count() const { return static_cast<Real>(a.size()); }
  Real scaled(Real total) const {
    return scalars[0] * total + (scalars[1] == 0 ? 0 : scalars[1] * old);
  }

  Real first_best(int sign) const {
    auto best = std::find_if(a.begin(), a.end(), [](Real x) { return std::isnan(x); });
    if (best == a.end()) {
      best =
          std::max_element(a.begin(), a.end(), [=](Real x, Real y) { return sign * x < sign * y; });
    }
    return a.empty() ? -1 : static_cast<Real>(best - a.begin());
  }
};

#define HL_FORMULA(formula) [](const Line& l) -> Real { return formula; }
#define HL_SUM(term) l.sum([&](Real a, [[maybe_unused]] Real b) { return term; })

/// For a name such as row_sum or mean_squared_error.
inline Real aggregate(const std::string& name, const Line& line) {
  static const std::map<std::string, Real (*)(const Line&)> formulas = {
      {"sum", HL_FORMULA(l.sum())},
      {"sum_scaled", HL_FORMULA(l.scaled(l.sum()))},
      {"dot", HL_FORMULA(l.dot())},
      {"dot_scaled", HL_FORMULA(l.scaled(l.dot()))},
      {"mean", HL_FORMULA(l.sum() / l.count())},
      {"max", HL_FORMULA(std::accumulate(l.a.begin(), l.a.end(), Real{-INFINITY}, most))},
      {"min", HL_FORMULA(std::accumulate(l.a.begin(), l.a.end(), Real{INFINITY}, least))},
      {"argmax", HL_FORMULA(l.first_best(1))},
      {"argmin", HL_FORMULA(l.first_best(-1))},
      {"squared_distance", HL_FORMULA(HL_SUM((a - b) * (a - b)))},
      {"squared_error", HL_FORMULA(HL_SUM((a - b) * (a - b)) / l.count())},
      {"l1_norm", HL_FORMULA(HL_SUM(std::fabs(a)))},
      {"l2_norm", HL_FORMULA(std::sqrt(HL_SUM(a * a)))},
      {"variance",
       [](const Line& l) -> Real {
         const Real mean = l.sum() / l.count();
         return HL_SUM((a - mean) * (a - mean)) / std::max<Real>(l.count() - l.scalars[0], 0);
       }},
  };
  return formulas.at(name.substr(name.find('_') + 1))(line);
}

#undef HL_SUM
#undef HL_FORMULA

}  // namespace hl::test::reference
