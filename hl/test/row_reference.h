// The ops that reduce a row and then map it, as their textbook formulas.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

namespace hl::test::reference {

/// A result, and the size of the terms behind it, which bounds what rounding can do.
struct Sized {
  long double value;
  long double size;
};

/// One row of each operand, by its parameter's name.
using RowInputs = std::map<std::string, std::vector<long double>>;
using RowOutputs = std::map<std::string, std::vector<Sized>>;

inline RowOutputs softmax_row(const std::string& op, const RowInputs& in) {
  const bool labelled = in.count("labels") != 0;
  const std::vector<long double>& x = in.at(labelled ? "logits" : "x");
  const long double largest = *std::max_element(x.begin(), x.end());
  long double sum = 0;
  for (const long double value : x) sum += std::exp(value - largest);
  const long double label = labelled ? in.at("labels")[0] : -1;
  const long double weight = label < 0 || in.count("dloss") == 0 ? 0 : in.at("dloss")[0];
  std::vector<Sized> results;
  for (size_t j = 0; j < x.size(); ++j) {
    const long double log_p = x[j] - largest - std::log(sum);
    const long double p = std::exp(log_p);
    if (op == "softmax") {
      results.push_back({p, p * (1 - log_p)});
    } else if (op == "softmax_cross_entropy_backward") {
      const int hit = label == j ? 1 : 0;
      results.push_back({weight * (p - hit), std::abs(weight) * (p * (1 - log_p) + hit)});
    } else {
      results.push_back({log_p, 1 - log_p});
    }
  }
  if (op != "softmax_cross_entropy") return {{labelled ? "dlogits" : "y", results}};
  if (label < 0) return {{"loss", {{0, 0}}}};
  const Sized picked = results[static_cast<size_t>(label)];
  return {{"loss", {{-picked.value, picked.size}}}};
}

inline RowOutputs softmax_backward_row(bool log, const RowInputs& in) {
  const std::vector<long double>& dy = in.at("dy");
  const std::vector<long double>& y = in.at("y");
  Sized sum{0, 0};
  for (size_t j = 0; j < y.size(); ++j) {
    const long double term = log ? dy[j] : dy[j] * y[j];
    sum = {sum.value + term, sum.size + std::abs(term)};
  }
  std::vector<Sized> dx;
  for (size_t j = 0; j < y.size(); ++j) {
    const long double p = log ? std::exp(y[j]) : y[j];
    const long double own = log ? dy[j] : dy[j] * p;
    dx.push_back({own - p * sum.value, std::abs(own) + std::abs(p) * sum.size});
  }
  return {{"dx", dx}};
}

inline RowOutputs norm_row(const std::string& op, const RowInputs& in, long double eps) {
  const std::vector<long double>& x = in.at("x");
  const auto n = static_cast<long double>(x.size());
  const bool centred = op.rfind("layer", 0) == 0;
  const bool unit = op.rfind("normalize", 0) == 0;
  const auto or_all = [&](const char* name, long double value) {
    return in.count(name) != 0 ? in.at(name) : std::vector<long double>(x.size(), value);
  };
  const auto gamma = or_all("gamma", 1);
  const auto beta = or_all("beta", 0);
  const auto dy = or_all("dy", 0);
  long double mean = 0;
  long double squares = 0;
  for (const long double value : x) mean += centred ? value : 0;
  mean /= n;
  for (const long double value : x) squares += (value - mean) * (value - mean);
  const long double divisor =
      unit ? std::max(std::sqrt(squares), eps) : std::sqrt(squares / n + eps);
  // Centring leaves an error that is in proportion to the whole row's spread.
  const long double floor = centred ? 1 : 0;
  const long double weight = unit ? (std::sqrt(squares) < eps ? 0 : 1) : 1 / n;
  long double shift = 0;
  long double slope = 0;
  long double size = 0;
  for (size_t j = 0; j < x.size(); ++j) {
    const long double g = dy[j] * gamma[j];
    const long double normed = (x[j] - mean) / divisor;
    shift += centred ? g / n : 0;
    slope += g * normed * weight;
    size += std::abs(g) * (std::abs(normed) + floor) * weight;
  }
  std::vector<Sized> y;
  std::vector<Sized> dx;
  std::vector<Sized> dgamma;
  std::vector<Sized> dbeta;
  for (size_t j = 0; j < x.size(); ++j) {
    const long double g = dy[j] * gamma[j];
    const long double normed = (x[j] - mean) / divisor;
    const long double reach = std::abs(normed) + floor;
    y.push_back({normed * gamma[j] + beta[j], reach * std::abs(gamma[j]) + std::abs(beta[j])});
    dx.push_back({(g - shift - normed * slope) / divisor, (std::abs(g) + reach * size) / divisor});
    dgamma.push_back({dy[j] * normed, std::abs(dy[j]) * reach});
    dbeta.push_back({dy[j], std::abs(dy[j])});
  }
  return {{"y", y}, {"dx", dx}, {"dgamma", dgamma}, {"dbeta", dbeta}};
}

/// For a weight's gradient, this row's term of the sum.
inline RowOutputs row_op(const std::string& op, const RowInputs& in, long double eps) {
  if (in.count("y") != 0) return softmax_backward_row(op == "log_softmax_backward", in);
  return op.find("softmax") != std::string::npos ? softmax_row(op, in) : norm_row(op, in, eps);
}

}  // namespace hl::test::reference
