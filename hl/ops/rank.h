// The order of top-k, as unsigned integers, so that every device and method finds the same one.
#pragma once

#include "hl/core/math.h"

namespace hl::detail {

template <class T>
using rank_t = stl::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// Grows with x, and is never 0. Every NaN has the highest rank, and both zeros have one rank.
template <class Real, class Rank = rank_t<Real>>
HL_HOST_DEVICE HL_INLINE Rank rank_of(Real x) {
  constexpr Rank kSign = Rank{1} << (8 * sizeof(Rank) - 1);
  const auto bits = bit_cast<Rank>(x);
  // Subtracting the magnitude, unlike inverting it, leaves a 16-bit value's low bits 0.
  const Rank rank = (bits & kSign) != 0 ? Rank{0} - bits : bits | kSign;
  return hl::isnan(x) ? ~Rank{0} : rank;
}

/// A value of that rank; NaN for 0.
template <class Real, class Rank>
HL_HOST_DEVICE HL_INLINE Real value_of_rank(Rank rank) {
  constexpr Rank kSign = Rank{1} << (8 * sizeof(Rank) - 1);
  return bit_cast<Real>(rank >= kSign ? rank - kSign : (rank == 0 ? ~rank : Rank{0} - rank));
}

}  // namespace hl::detail
