#pragma once

#include "hl/parity/subject.h"

namespace hl::parity {

struct Estimate {
  Real value;
  Real error;  // Infinite if nothing can be said.
};

/// The slope of `f` at x. At a kink, the error spans the slopes of both sides. The values of `f`
/// may be off by a few times `epsilon`, relative to their size or to `floor`.
Estimate estimate_slope(const std::function<Real(Real)>& f, Real epsilon, Real floor, Real x);

}  // namespace hl::parity
