// What a trial's results should be, and how far they may be off.
#pragma once

#include "hl/parity/trial.h"

namespace hl::parity {

class Expectation {
 public:
  /// Runs the reference on every result.
  Expectation(const Subject& subject, const Options& options, const Trial& trial);

  Real exact(int operand, int i, int j) const { return exact_[operand][index(i, j)]; }

  /// Whether two values of one result are close enough. With `both_rounded`, each has been rounded
  /// to the stored type.
  bool allows(Real a, Real b, int operand, int i, int j, bool both_rounded) const;
  Real allowance(int operand, int i, int j, bool both_rounded) const;

 private:
  size_t index(int i, int j) const { return static_cast<size_t>(i) * cols_ + j; }
  Real rounding(int operand, int i, int j, bool both_rounded) const;
  bool infinity_meets_another_input(int i, int j) const;
  Real sensitivity(int operand, int i, int j) const;

  const Subject& subject_;
  const Options& options_;
  const Trial& trial_;
  int cols_;
  std::vector<Values> exact_;  // Empty for an input.
  Values uncertainty_;
};

}  // namespace hl::parity
