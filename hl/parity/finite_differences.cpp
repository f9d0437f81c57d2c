#include "hl/parity/finite_differences.h"

#include <algorithm>
#include <cmath>

namespace hl::parity {
namespace {

// The true slope lies among, or near, the one-sided quotients over one step and two.
Estimate with_step(const std::function<Real(Real)>& f, Real epsilon, Real floor, Real x, Real here,
                   Real step) {
  Real least = kInfinity;
  Real most = -kInfinity;
  Real size = std::max(std::fabs(here), floor * std::max(std::fabs(x), 1.0L));
  for (const int steps : {-2, -1, 1, 2}) {
    const Real there = f(x + steps * step);
    if (!std::isfinite(there)) return {0, kInfinity};
    const Real quotient = (there - here) / (steps * step);
    least = std::min(least, quotient);
    most = std::max(most, quotient);
    size = std::max(size, std::fabs(there));
  }
  // Rounding inside `f` also acts like a small move of x.
  const Real noise = 16 * epsilon * (size + std::fabs(x) * std::max(-least, most));
  return {(least + most) / 2, most - least + noise / step};
}

}  // namespace

// Long steps see curvature and short ones see noise, so the best of many is taken. Steps are tried
// on the scale of x, as a logarithm needs near 0, and of 1, as exp does.
Estimate estimate_slope(const std::function<Real(Real)>& f, Real epsilon, Real floor, Real x) {
  Estimate best{0, kInfinity};
  const Real here = f(x);
  if (!std::isfinite(x) || !std::isfinite(here)) return best;
  const int exponent = x == 0 ? 0 : std::ilogb(x);
  std::vector<Estimate> estimates;
  for (const int scale : {exponent, 0}) {
    for (int halvings = 8; halvings <= 32; halvings += 6) {
      // A power of two, and long enough that x plus it is exact or nearly so.
      const Real step = std::ldexp(1.0L, scale - halvings);
      if (step < 16 * epsilon * std::fabs(x)) continue;
      estimates.push_back(with_step(f, epsilon, floor, x, here, step));
      if (estimates.back().error < best.error) best = estimates.back();
    }
    if (exponent == 0) break;
  }
  // Beside a pole, each step tells another story.
  for (const Estimate& other : estimates) {
    if (std::fabs(other.value - best.value) > other.error + best.error) return {0, kInfinity};
  }
  return best;
}

}  // namespace hl::parity
