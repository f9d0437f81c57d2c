// A radix sort, from the lowest digit up. The keys are indices, and so have few digits.

#include <algorithm>
#include <numeric>

#include "hl/ops/device_ops.h"

namespace hl::cpu {

void run(hl_context& /*context*/, const detail::PairSort& job) {
  constexpr int kMostDigitBits = 11;
  const int bits = job.end_bit - job.first_bit;
  auto& [keys, values] = job.arrays;
  for (int done = 0; done < bits;) {
    const int left = bits - done;
    const auto digit_bits =
        static_cast<int>(detail::ceil_div(left, detail::ceil_div(left, kMostDigitBits)));
    const uint32_t digits = 1U << digit_bits;
    const int shift = job.first_bit + std::exchange(done, done + digit_bits);
    const auto digit_of = [=](uint64_t key) { return (key >> shift) & (digits - 1); };

    uint32_t next[1 << kMostDigitBits];
    std::fill_n(next, digits, 0);
    for (uint32_t i = 0; i < job.count; ++i) ++next[digit_of(keys[0][i])];
    std::exclusive_scan(next, next + digits, next, 0U);
    for (uint32_t i = 0; i < job.count; ++i) {
      const uint32_t place = next[digit_of(keys[0][i])]++;
      keys[1][place] = keys[0][i];
      values[1][place] = values[0][i];
    }
    std::swap(keys[0], keys[1]);
    std::swap(values[0], values[1]);
  }
}

}  // namespace hl::cpu
