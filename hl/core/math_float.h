// Float functions whose library versions are too slow to keep up with memory. They have no
// branches, so they vectorise and cost the same for every argument.
// scripts/fit_polynomials.py gives the coefficients. OpenCL drivers for the CPU compile this file
// too, so it keeps to what C++ and OpenCL C share.
#pragma once

#ifndef __OPENCL_VERSION__
#include "hl/core/libm.h"

namespace hl::detail {

// OpenCL's names for the same bits in another type.
HL_HOST_DEVICE HL_INLINE float as_float(uint32_t bits) { return bit_cast<float>(bits); }
HL_HOST_DEVICE HL_INLINE uint32_t as_uint(float x) { return bit_cast<uint32_t>(x); }

/// 2^(rate * x), as if the product had been rounded. The GPU's instruction flushes subnormals,
/// which the square of its result reaches.
HL_HOST_DEVICE HL_INLINE float quick_exp2(float x, float rate) {
#ifdef __CUDA_ARCH__
  float root;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(0.5F * rate * x));
  return root * root;
#else
  return ::exp2f(rate * x);
#endif
}

/// Within 2^-22 near 1, and within 2 ulp elsewhere.
HL_HOST_DEVICE HL_INLINE float quick_log2(float x) {
#ifdef __CUDA_ARCH__
  return __log2f(x);
#else
  return ::log2f(x);
#endif
}

#endif

// Coefficients come lowest power first. Taking them in pairs halves the chain of dependent steps.
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1) { return c1 * x + c0; }
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2) {
  return c2 * (x * x) + (c1 * x + c0);
}
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2, float c3) {
  return polynomial(x, c2, c3) * (x * x) + (c1 * x + c0);
}
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2, float c3,
                                          float c4) {
  return polynomial(x, c2, c3, c4) * (x * x) + (c1 * x + c0);
}
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2, float c3, float c4,
                                          float c5) {
  return polynomial(x, c2, c3, c4, c5) * (x * x) + (c1 * x + c0);
}
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2, float c3, float c4,
                                          float c5, float c6) {
  return polynomial(x, c2, c3, c4, c5, c6) * (x * x) + (c1 * x + c0);
}
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2, float c3, float c4,
                                          float c5, float c6, float c7) {
  return polynomial(x, c2, c3, c4, c5, c6, c7) * (x * x) + (c1 * x + c0);
}
HL_HOST_DEVICE HL_INLINE float polynomial(float x, float c0, float c1, float c2, float c3, float c4,
                                          float c5, float c6, float c7, float c8) {
  return polynomial(x, c2, c3, c4, c5, c6, c7, c8) * (x * x) + (c1 * x + c0);
}

/// log(1 + u) for u in [0, 1].
HL_HOST_DEVICE HL_INLINE float log1p_unit(float u) {
  return u + u * u *
                 polynomial(u, -0.499996483F, 0.3332133F, -0.248572171F, 0.191538483F,
                            -0.137541875F, 0.0792088285F, -0.0300683007F, 0.00536542246F);
}

/// tanh(x) for |x| up to 0.6.
HL_HOST_DEVICE HL_INLINE float tanh_near_zero(float x) {
  const float s = x * x;
  return x + x * s * polynomial(s, -0.333326221F, 0.133135274F, -0.0522314049F, 0.0156408921F);
}

/// erfc(a) / exp(-a * a) for a from 0 to 10.2, given t = 1 / (1 + a / 2).
HL_HOST_DEVICE HL_INLINE float erfc_over_gaussian(float t) {
  return t * polynomial(t - 0.5F, 0.510791361F, 0.687160909F, 0.558939934F, 0.145743653F,
                        -0.171881333F, -0.103034072F, 0.0954325497F, 0.0484493598F, -0.0594043657F);
}

/// |x|, or less where exp(-scale * x * x) rounds to 0 either way. `scale` is 1 or 1/2.
HL_HOST_DEVICE HL_INLINE float gaussian_reach(float x, float scale) {
  const float a = fabsf(x);
  const float limit = scale == 1 ? 10.2F : 14.43F;
  return a > limit ? limit : a;
}

// The rest serve the CPU: the GPU's library has hardware to help it.
#ifndef __CUDACC_RTC__

/// exp(x) = 2^exponent * (1 + fraction).
typedef struct {  // NOLINT(modernize-use-using)
  int32_t exponent;
  float fraction;
} SplitExp;

/// For |x| below 2^8. `low` is a correction to x, too small to add to it directly.
HL_INLINE SplitExp split_exp(float x, float low) {
  // Adding 1.5 * 2^23 leaves the rounded integer in the low bits. Reading it from there, instead of
  // subtracting again, keeps a caller's -ffast-math from cancelling the rounding.
  const float kShift = 0x1.8p23F;
  const int32_t exponent = (int32_t)(as_uint(x * 1.44269504F + kShift) - as_uint(kShift));
  const float n = (float)exponent;
  // ln 2 in two parts; the first is short enough that its product with n is exact.
  const float r = (x - n * 0x1.62e4p-1F) - n * 0x1.7f7d1cp-20F + low;
  const SplitExp split = {exponent, r + r * r *
                                            polynomial(r, 0.49999997F, 0.166665465F, 0.041667439F,
                                                       0.00836625323F, 0.00138702837F)};
  return split;
}

HL_INLINE SplitExp split_exp(float x) { return split_exp(x, -0.0F); }

HL_INLINE float power_of_two(int32_t exponent) {
  return as_float((uint32_t)(exponent + 127) << 23);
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

/// The same, as if x had moved by an ulp.
HL_INLINE float quick_decay_float(float x) {
  // As in split_exp, but the low bits also hold the bias of a float's exponent, and 64 more.
  const float kShift = 0x1.8p23F + 191;
  float a = __builtin_fabsf(x);
  a = a > 104.5F ? 104.5F : a;
  const uint32_t shifted = as_uint(a * -1.44269504F + kShift);
  const float f = a * -1.44269504F - (float)((int32_t)(shifted - as_uint(kShift)));
  const float fraction =
      polynomial(f, 0.693147004F, 0.240222469F, 0.0555071123F, 0.00967129413F, 0.00132694072F);
  return (fraction * f + 1.0F) * as_float(shifted << 23) * 0x1p-64F;
}

HL_INLINE float tanh_float(float x) {
  float a = __builtin_fabsf(x);
  a = a > 10.0F ? 10.0F : a;
  const SplitExp split = split_exp(a + a);
  const float scale = power_of_two(split.exponent);
  const float expm1 = split.fraction * scale + (scale - 1.0F);
  return __builtin_copysignf(expm1 / (expm1 + 2.0F), x);
}

HL_INLINE float expm1_float(float x) {
  float clamped = x < -20.0F ? -20.0F : x;
  clamped = clamped > 89.0F ? 89.0F : clamped;
  // Half the result, so that the scale stays finite up to the last finite one.
  const SplitExp split = split_exp(clamped);
  const float scale = power_of_two(split.exponent - 1);
  const float result = 2.0F * (split.fraction * scale + (scale - 0.5F));
  return __builtin_fabsf(x) < 0x1p-25F ? x : result;
}

// The library's is ten times slower on a vector with one negative lane, even in a branch not taken.
HL_INLINE float log_float(float x) {
  const uint32_t kRootOfHalf = 0x3f3504f3;
  const bool subnormal = x < 0x1p-126F;
  // x = 2^n * (1 + u), where 1 + u is within a factor of sqrt(2) of 1.
  const uint32_t shifted = as_uint(x * (subnormal ? 0x1p23F : 1.0F)) - kRootOfHalf;
  const float n = (float)((int32_t)shifted >> 23) - (subnormal ? 23.0F : 0.0F);
  const float u = as_float((shifted & 0x7fffffU) + kRootOfHalf) - 1.0F;
  const float rest = u * u *
                     polynomial(u, -0.499999911F, 0.333339453F, -0.250017732F, 0.199622348F,
                                -0.165703952F, 0.149165004F, -0.143071741F, 0.0873768106F);
  const float finite = n * 0x1.62e4p-1F + (u + (rest + n * 0x1.7f7d1cp-20F));
  const float positive = x < __builtin_inff() ? finite : x;
  const float other = x == 0.0F ? -__builtin_inff() : __builtin_nanf("");
  return x > 0.0F ? positive : other;
}

/// exp(-scale * x * x)
HL_INLINE float gaussian_float(float x, float scale) {
  const float a = gaussian_reach(x, scale);
  // exp amplifies the rounding of a * a, so square the upper 12 bits, which is exact, apart.
  const float upper = as_float(as_uint(a) & 0xfffff000U);
  return join_small_exp(split_exp(-scale * upper * upper, scale * (upper - a) * (upper + a)));
}

HL_INLINE float erfc_float(float x) {
  const float tail =
      erfc_over_gaussian(2.0F / (2.0F + gaussian_reach(x, 1))) * gaussian_float(x, 1);
  return x < 0.0F ? 2.0F - tail : tail;
}

#endif

#ifndef __OPENCL_VERSION__
}  // namespace hl::detail
#endif
