// Float functions whose library versions are too slow to keep up with memory. They have no
// branches, so they vectorise and cost the same for every argument.
// scripts/fit_polynomials.py gives the coefficients.
#pragma once

#include "hl/core/libm.h"

namespace hl::detail {

// Coefficients come lowest power first. Taking them in pairs halves the chain of dependent steps.
HL_HOST_DEVICE HL_INLINE float polynomial(float /*x*/, float constant) { return constant; }

template <class... Higher>
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float constant, float linear, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return linear * x + constant;
  } else {
    return polynomial(x, higher...) * (x * x) + (linear * x + constant);
  }
}

/// log(1 + u) for u in [0, 1].
HL_HOST_DEVICE HL_INLINE float log1p_unit(float u) {
  return u + u * u *
                 polynomial(u, -0.499996483F, 0.3332133F, -0.248572171F, 0.191538483F,
                            -0.137541875F, 0.0792088285F, -0.0300683007F, 0.00536542246F);
}

// The rest serve the CPU: the GPU's library has hardware to help it.
#ifndef __CUDACC_RTC__

/// exp(x) = 2^exponent * (1 + fraction).
struct SplitExp {
  int32_t exponent;
  float fraction;
};

/// For |x| below 2^8. `low` is a correction to x, too small to add to it directly.
HL_INLINE SplitExp split_exp(float x, float low = -0.0F) {
  // Adding 1.5 * 2^23 leaves the rounded integer in the low bits. Reading it from there, instead of
  // subtracting again, keeps a caller's -ffast-math from cancelling the rounding.
  constexpr float kShift = 0x1.8p23F;
  const auto exponent = static_cast<int32_t>(bit_cast<uint32_t>(x * 1.44269504F + kShift) -
                                             bit_cast<uint32_t>(kShift));
  const auto n = static_cast<float>(exponent);
  // ln 2 in two parts; the first is short enough that its product with n is exact.
  const float r = (x - n * 0x1.62e4p-1F) - n * 0x1.7f7d1cp-20F + low;
  return {exponent, r + r * r *
                            polynomial(r, 0.49999997F, 0.166665465F, 0.041667439F, 0.00836625323F,
                                       0.00138702837F)};
}

HL_INLINE float power_of_two(int32_t exponent) {
  return bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

// For a result of at most 1. Scaling in two steps rounds a subnormal once.
HL_INLINE float join_small_exp(SplitExp split) {
  const float scale = power_of_two(split.exponent + 64);
  return (split.fraction * scale + scale) * 0x1p-64F;
}

// The comparisons below are written so that NaN passes through them.

HL_INLINE float exp_float(float x) {
  x = x < -104.0F ? -104.0F : x;
  x = x > 89.0F ? 89.0F : x;
  // Two factors reach subnormals and infinity.
  const SplitExp split = split_exp(x);
  const int32_t first = split.exponent >> 1;
  const float scale = power_of_two(first);
  return (split.fraction * scale + scale) * power_of_two(split.exponent - first);
}

/// exp(-|x|)
HL_INLINE float decay_float(float x) {
  const float a = __builtin_fabsf(x);
  return join_small_exp(split_exp(a > 104.0F ? -104.0F : -a));
}

HL_INLINE float tanh_float(float x) {
  float a = __builtin_fabsf(x);
  a = a > 10.0F ? 10.0F : a;
  const SplitExp split = split_exp(a + a);
  const float scale = power_of_two(split.exponent);
  const float expm1 = split.fraction * scale + (scale - 1.0F);
  return __builtin_copysignf(expm1 / (expm1 + 2.0F), x);
}

HL_INLINE float erfc_float(float x) {
  float a = __builtin_fabsf(x);
  a = a > 10.2F ? 10.2F : a;
  // exp amplifies the rounding of a * a, so square the upper 12 bits, which is exact, apart.
  const auto upper = bit_cast<float>(bit_cast<uint32_t>(a) & 0xfffff000U);
  const float rest = (upper - a) * (upper + a);
  const float t = 2.0F / (2.0F + a);
  const float tail =
      t *
      polynomial(t - 0.5F, 0.510791361F, 0.687160909F, 0.558939934F, 0.145743653F, -0.171881333F,
                 -0.103034072F, 0.0954325497F, 0.0484493598F, -0.0594043657F) *
      join_small_exp(split_exp(-upper * upper, rest));
  return x < 0.0F ? 2.0F - tail : tail;
}

#endif

}  // namespace hl::detail
