// Seeded draws of numbers, shapes and layouts.
#pragma once

#include <random>

#include "hl/parity/layout.h"

namespace hl::parity {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  bool one_in(int n) { return between(1, n) == 1; }
  uint64_t bits() { return engine_(); }

  /// Every order of magnitude is as likely, and round sizes and their neighbours more so.
  int size(int most);

  /// A shape of at most `elements`.
  Layout shape(int elements);

  /// Some way to lay out the shape: packed and aligned, or not.
  Layout layout(int rows, int cols);

 private:
  std::mt19937_64 engine_;
};

}  // namespace hl::parity
