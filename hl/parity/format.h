// The spacing and range of each element type.
#pragma once

#include "hl/parity/subject.h"

namespace hl::parity {

class Format {
 public:
  explicit Format(hl_dtype dtype);

  /// The distance from 1 to the next value; 0 for integers.
  Real epsilon() const;
  Real smallest_normal() const;
  Real largest() const;

  /// The spacing of values at x. It is 1 for integers.
  Real ulp(Real x) const;

  /// |a - b|, where an infinity is the value after the largest and stands for all beyond. Two NaNs
  /// are 0 apart, and one is infinitely far from any number.
  Real distance(Real a, Real b) const;

  double ulps_between(Real got, Real wanted) const;

  Real round(Real x) const;
  Real load(const void* element) const;
  void store(Real x, void* element) const;

  /// With enough digits to tell any two values apart.
  std::string print(Real x) const;

 private:
  hl_dtype dtype_;
  int digits_;
  int min_exponent_;  // Of a normal value.
  int max_exponent_;
};

}  // namespace hl::parity
