// A float whose math is only as fine as a 16-bit result needs. With float's own, a GPU runs out of
// arithmetic on such data before it runs out of bandwidth.
//
// Arithmetic, roots, powers and the trigonometric functions are float's. The rest use the
// hardware's exp2 and log2. Each errs by under 2^-14 of its result, and by under 2^-20 where that
// is below 1.
#pragma once

#include "hl/core/math.h"
#include "hl/core/number.h"

namespace hl {

struct Coarse : detail::NumberOperators<Coarse> {
  float value;

  Coarse() = default;
  template <class U, class = detail::if_constant_t<U>>
  HL_HOST_DEVICE constexpr Coarse(U number) : value(static_cast<float>(number)) {}
  // Were it implicit, `x > 0 ? x : 0.0F` would be ambiguous.
  template <class U, class = detail::if_constant_t<U>>
  HL_HOST_DEVICE explicit constexpr operator U() const {
    return static_cast<U>(value);
  }

  friend HL_HOST_DEVICE HL_INLINE constexpr Coarse operator-(Coarse a) { return -a.value; }
#define HL_DEFINE(sign)                                                                \
  friend HL_HOST_DEVICE HL_INLINE constexpr Coarse operator sign(Coarse a, Coarse b) { \
    return a.value sign b.value;                                                       \
  }
  HL_DEFINE(+)
  HL_DEFINE(-)
  HL_DEFINE(*)
  HL_DEFINE(/)
#undef HL_DEFINE
};

template <>
struct Math<Coarse> : detail::LibraryMath<Coarse> {
#define HL_FUNCTION_OF HL_HOST_DEVICE static HL_INLINE Coarse
#define HL_AS_FLOAT(name)                               \
  template <class... Argument>                          \
  HL_FUNCTION_OF name(Argument... x) {                  \
    return Math<float>::name(static_cast<float>(x)...); \
  }
  HL_AS_FLOAT(abs)
  HL_AS_FLOAT(max)
  HL_AS_FLOAT(min)
  HL_AS_FLOAT(floor)
  HL_AS_FLOAT(ceil)
  HL_AS_FLOAT(rint)
  HL_AS_FLOAT(sqrt)
  HL_AS_FLOAT(rsqrt)
  HL_AS_FLOAT(pow)
  HL_AS_FLOAT(sin)
  HL_AS_FLOAT(cos)
  HL_AS_FLOAT(atan)
  HL_AS_FLOAT(quick_divide)
#undef HL_AS_FLOAT

  HL_FUNCTION_OF exp2(Coarse x) { return detail::quick_exp2(x.value, 1); }
  HL_FUNCTION_OF exp(Coarse x) { return detail::quick_exp2(x.value, kLog2E); }
  HL_FUNCTION_OF decay(Coarse x) { return detail::quick_exp2(abs(x).value, -kLog2E); }
  HL_FUNCTION_OF log2(Coarse x) { return detail::quick_log2(x.value); }
  HL_FUNCTION_OF log(Coarse x) { return log2(x) * (1 / kLog2E); }

  // These have lost their digits near 0, where a short series has them.

  HL_FUNCTION_OF expm1(Coarse x) { return near_zero(x, 0x1p-6F, x * (1 + 0.5F * x), exp(x) - 1); }
  HL_FUNCTION_OF log1p(Coarse x) { return near_zero(x, 0x1p-7F, x * (1 - 0.5F * x), log(1 + x)); }

  HL_FUNCTION_OF tanh_given(Coarse x, Coarse gap) {
    return near_zero(x, 0x1p-7F, x, ::copysignf(1 - gap.value, x.value));
  }
  HL_FUNCTION_OF tanh(Coarse x) {
    const Coarse e = decay(2 * x);
    return tanh_given(x, e * quick_divide(2, 1 + e));
  }

  HL_FUNCTION_OF erf(Coarse x) {
    const Coarse series = x * (1.12837917F - 0.376126389F * (x * x));
    return near_zero(x, 0x1p-4F, series, ::copysignf(1 - 2 * half_erfc(x).value, x.value));
  }
  HL_FUNCTION_OF erfc(Coarse x) {
    const Coarse tail = 2 * half_erfc(x);
    return x < 0 ? 2 - tail : tail;
  }
  HL_FUNCTION_OF normal_cdf(Coarse x) {
    const Coarse tail = tail_over_gaussian(kTailRate * abs(x)) * gaussian(x, 0.5F);
    return x < 0 ? tail : 1 - tail;
  }
  HL_FUNCTION_OF gaussian(Coarse x, Coarse scale) {
    return detail::quick_exp2((x * x).value, -kLog2E * scale.value);
  }
  HL_FUNCTION_OF quick_decay(Coarse x) { return decay(x); }

 private:
  static constexpr float kLog2E = 1.44269504F;
  static constexpr float kTailRate = 0.3F;

  HL_FUNCTION_OF near_zero(Coarse x, float limit, Coarse series, Coarse otherwise) {
    return abs(x) < limit ? series : otherwise;
  }

  // normal_cdf(-a) / exp(-a * a / 2), given kTailRate * a. See scripts/fit_polynomials.py.
  HL_FUNCTION_OF tail_over_gaussian(Coarse scaled) {
    const float t = quick_divide(1, 1 + scaled).value;
    return t * detail::polynomial(t, 0.120029517F, 0.113966413F, 0.144370183F, -0.0190731063F,
                                  0.219249398F, -0.0785426199F);
  }

  // erfc(|x|) / 2
  HL_FUNCTION_OF half_erfc(Coarse x) {
    return tail_over_gaussian(kTailRate * 1.41421356F * abs(x)) * decay(x * x);
  }
#undef HL_FUNCTION_OF
};

}  // namespace hl

HL_LIMITS_OF(, hl::Coarse, float);
