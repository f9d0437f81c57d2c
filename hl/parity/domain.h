// Draws an operand's values.
#pragma once

#include "hl/parity/format.h"
#include "hl/parity/options.h"
#include "hl/parity/random.h"

namespace hl::parity {

class Domain {
 public:
  Domain(const Operand& operand, const Options& options);

  /// Finite and within the domain: spread evenly, or by order of magnitude, or a round number, as
  /// kinks tend to be.
  Real ordinary(Random& random) const;

  /// A special value once in about `rarity` draws.
  Real any(Random& random, int rarity) const;

  const Values& specials() const { return specials_; }

  /// Every value in the domain, for a 16-bit type; else none.
  Values enumerate() const;

 private:
  bool holds(Real x) const { return x >= low_ && x <= high_; }
  Real candidate(Random& random) const;

  Format format_;
  bool enumerable_;
  Real low_;
  Real high_;
  double least_exponent_;
  double most_exponent_;
  Values specials_;
};

}  // namespace hl::parity
