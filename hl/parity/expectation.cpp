#include "hl/parity/expectation.h"

#include <algorithm>
#include <cmath>

#include "hl/core/dtype.h"

namespace hl::parity {
namespace {

// A result can be no more precise than the coarsest arithmetic that went into it.
Format arithmetic_of(const Subject& subject) {
  const bool in_float = std::ranges::any_of(subject.operands, [](const Operand& operand) {
    return detail::compute_dtype(operand.dtype) == HL_F32;
  });
  return Format(in_float ? HL_F32 : HL_F64);
}

}  // namespace

Expectation::Expectation(const Subject& subject, const Options& options, const Trial& trial)
    : subject_(subject), options_(options), trial_(trial), exact_(subject.operands.size()) {
  const Layout shape = subject.axis ? trial.images[0].layout() : Layout{trial.rows, trial.cols};
  cols_ = shape.cols;
  Values values;
  for (int i = 0; i < shape.rows; ++i) {
    for (int j = 0; j < shape.cols; ++j) {
      trial.gather(subject, i, j, values);
      uncertainty_.push_back(subject.exact(values));
      for (size_t k = 0; k < exact_.size(); ++k) {
        if (subject.operands[k].written) exact_[k].push_back(values[k]);
      }
    }
  }
}

bool Expectation::allows(Real a, Real b, int operand, int i, int j, bool both_rounded) const {
  const Real distance = trial_.images[operand].format().distance(a, b);
  // The rest costs several more runs of the reference, and is seldom needed.
  if (distance == 0 || distance <= rounding(operand, i, j, both_rounded)) return true;
  const bool nan_or_infinite =
      !std::isfinite(a) && !std::isfinite(b) && std::isnan(a) != std::isnan(b);
  return (nan_or_infinite && infinity_meets_another_input(i, j)) ||
         distance <= allowance(operand, i, j, both_rounded);
}

// An infinity times a small factor is NaN or not, depending on whether that has been rounded to 0.
bool Expectation::infinity_meets_another_input(int i, int j) const {
  if (subject_.axis) return false;
  int inputs = 0;
  bool infinite = false;
  for (size_t k = 0; k < subject_.operands.size(); ++k) {
    if (subject_.operands[k].written || !subject_.operands[k].follows_domain) continue;
    const Real x = trial_.images[k].at(i, j);
    if (std::isnan(x)) return false;
    infinite = infinite || std::isinf(x);
    ++inputs;
  }
  return infinite && inputs > 1;
}

Real Expectation::allowance(int operand, int i, int j, bool both_rounded) const {
  return rounding(operand, i, j, both_rounded) + sensitivity(operand, i, j);
}

Real Expectation::rounding(int operand, int i, int j, bool both_rounded) const {
  const hl_dtype dtype = subject_.operands[operand].dtype;
  const Real wanted = exact(operand, i, j);
  const Real uncertainty = uncertainty_[index(i, j)];
  if (dtype == HL_I32 || std::isnan(wanted)) return uncertainty;
  const Real size = std::max<Real>(std::fabs(wanted), options_.floor);
  // Half of this is the rounding, and a quarter is for a GPU's coarser math on 16-bit data.
  const Real of_store = detail::size_of(dtype) == 2 ? Format(dtype).ulp(wanted) : 0;
  return options_.ulps * arithmetic_of(subject_).ulp(size) +
         of_store * (both_rounded ? 1.25 : 0.75) + uncertainty;
}

// How far the exact result moves when the inputs move by a few ulp. No formula can do much better
// where terms cancel, or where rounding decides on which side of a kink a value falls.
Real Expectation::sensitivity(int operand, int i, int j) const {
  const Operand& result = subject_.operands[operand];
  if (result.dtype == HL_I32) return 0;
  const Real step = options_.input_ulps * arithmetic_of(subject_).epsilon();
  Values given;
  trial_.gather(subject_, i, j, given);
  const size_t count = subject_.operands.size();
  const auto movement = [&](size_t moved, auto moved_by) {
    Values values = given;
    const size_t stride = moved == 0 || !subject_.axis ? values.size() : count - 1;
    for (size_t k = moved; k < values.size(); k += stride) {
      if (std::isfinite(values[k])) values[k] += moved_by(k) * step * values[k];
    }
    subject_.exact(values);
    const Real distance = Format(result.dtype).distance(values[operand], exact(operand, i, j));
    return std::isfinite(distance) ? distance : 0;
  };
  Real total = 0;
  for (size_t moved = 0; moved < count; ++moved) {
    if (subject_.operands[moved].dtype == HL_I32) continue;
    Real most = std::max(movement(moved, [](size_t) { return 1; }),
                         movement(moved, [](size_t) { return -1; }));
    if (subject_.axis && moved > 0) {
      // The terms of a sum, or of a sum of products, all move the same way.
      const size_t other = count > 2 ? count - moved : moved;
      most = std::max({most, movement(moved, [&](size_t k) { return given[k] < 0 ? -1 : 1; }),
                       movement(moved, [&](size_t k) {
                         return given[k] * given[k + other - moved] < 0 ? -1 : 1;
                       })});
    }
    total += most;
  }
  return total;
}

}  // namespace hl::parity
