#pragma once

#include <cstdint>
#include <optional>

namespace hl::parity {

/// docs/parity.md describes each. An ulp is one of the type that the op computes in.
struct Options {
  double low = -10;
  double high = 10;
  bool special_values = true;

  double ulps = 16;
  double floor = 1;
  double input_ulps = 4;
  std::optional<double> agreement_ulps;

  uint64_t seed = 1;
  int trials = 60;
};

}  // namespace hl::parity
