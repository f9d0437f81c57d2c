#pragma once

#include <chrono>

namespace hl::harness {

/// The mean wall-clock microseconds of `count` calls.
template <class Call>
double mean_us(int count, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) call();
  const std::chrono::duration<double, std::micro> all = std::chrono::steady_clock::now() - start;
  return all.count() / count;
}

}  // namespace hl::harness
