#include "hl/parity/domain.h"

#include <algorithm>
#include <cmath>

#include "hl/core/dtype.h"

namespace hl::parity {

Domain::Domain(const Operand& operand, const Options& options)
    : format_(operand.dtype), enumerable_(detail::size_of(operand.dtype) == 2) {
  const Real largest = format_.largest();
  low_ = std::clamp<Real>(operand.follows_domain ? options.low : -2, -largest, largest);
  high_ = std::clamp<Real>(operand.follows_domain ? options.high : 2, -largest, largest);
  const Real reach = std::max({-low_, high_, format_.ulp(0)});
  most_exponent_ = static_cast<double>(std::log2(reach));
  // Under a floor, the smallest magnitudes would show nothing.
  const bool all_sizes = operand.follows_domain && options.floor < 0x1p-24;
  least_exponent_ = all_sizes ? std::ilogb(format_.ulp(0)) : std::min(most_exponent_, 0.0) - 24;
  if (!operand.follows_domain || !options.special_values) return;

  const Real subnormal = all_sizes ? format_.ulp(0) : format_.smallest_normal() / 2;
  for (const Real x : {0.0L, -0.0L, 1.0L, -1.0L, subnormal, -subnormal, low_, high_}) {
    if (holds(format_.round(x))) specials_.push_back(format_.round(x));
  }
  if (operand.dtype != HL_I32) specials_.insert(specials_.end(), {kInfinity, -kInfinity, NAN});
}

Real Domain::candidate(Random& random) const {
  const int way = random.between(0, 9);
  if (way == 0) return random.between(-16, 16) / 2.0L;
  if (way <= 2) {
    return (random.one_in(2) ? 1 : -1) * std::exp2(random.uniform(least_exponent_, most_exponent_));
  }
  // In a wide domain, most functions do all their changing near 0.
  constexpr Real kReaches[] = {1, 16, 16, 128, 1024};
  const Real reach = way < 8 ? kReaches[way - 3] : kInfinity;
  const Real low = std::max(low_, -reach);
  return low + (std::min(high_, reach) - low) * random.uniform(0, 1);
}

Real Domain::ordinary(Random& random) const {
  for (int attempt = 0; attempt < 64; ++attempt) {
    const Real x = candidate(random);
    if (!holds(x)) continue;
    if (const Real rounded = format_.round(x); holds(rounded)) return rounded;
  }
  // The domain lies between two values of this type.
  return format_.round((low_ + high_) / 2);
}

Real Domain::any(Random& random, int rarity) const {
  if (specials_.empty() || !random.one_in(rarity)) return ordinary(random);
  return specials_[random.between(0, static_cast<int>(specials_.size()) - 1)];
}

Values Domain::enumerate() const {
  Values values;
  for (uint32_t i = 0; enumerable_ && i <= UINT16_MAX; ++i) {
    const auto bits = static_cast<uint16_t>(i);
    if (const Real x = format_.load(&bits); holds(x)) values.push_back(x);
  }
  return values;
}

}  // namespace hl::parity
