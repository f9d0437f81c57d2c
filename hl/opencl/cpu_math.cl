// On a CPU, a driver's float functions may leave a loop scalar: PoCL's log takes 15 ns. Those that
// activations need give way to hl/core/math_float.h, which comes before this.

#define HL_OWN(name, formula)                                  \
  HL_OVERLOAD float hl_own_##name(float x) { return formula; } \
  HL_IF_DOUBLES(HL_OVERLOAD double hl_own_##name(double x) { return name(x); })

// The quotient makes up for the rounding of the sum.
HL_FUNCTION float hl_log1p_float(float x) {
  const float sum = 1 + x;
  const float corrected = log_float(sum) * (x / (sum - 1));
  return (sum == 1) | (x == INFINITY) ? x : corrected;
}

// Taylor's series serves where 1 - erfc would cancel.
HL_FUNCTION float hl_erf_float(float x) {
  const float series =
      polynomial(x * x, 1.12837917F, -0.376126389F, 0.112837917F, -0.0268661706F, 0.00522397763F,
                 -0.000854832702F, 0.00012055333F, -0.0000149256504F);
  return fabs(x) < 0.75F ? x * series : __builtin_copysignf(1 - erfc_float(fabs(x)), x);
}

HL_OWN(exp, exp_float(x))
HL_OWN(expm1, expm1_float(x))
HL_OWN(log, log_float(x))
HL_OWN(log1p, hl_log1p_float(x))
HL_OWN(tanh, tanh_float(x))
HL_OWN(erf, hl_erf_float(x))
HL_OWN(erfc, erfc_float(x))

#undef exp
#undef expm1
#undef log
#undef log1p
#undef tanh
#undef erf
#undef erfc
#define exp hl_own_exp
#define expm1 hl_own_expm1
#define log hl_own_log
#define log1p hl_own_log1p
#define tanh hl_own_tanh
#define erf hl_own_erf
#define erfc hl_own_erfc

// In double, short series are accurate enough that a result which a float can hold comes out exact.
#ifdef HL_DOUBLES

HL_FUNCTION double hl_wide_log2(float x) {
  const long root_of_half = 0x3fe6a09e667f3bcdL;
  const long shifted = as_long((double)x) - root_of_half;
  const double near_one = as_double((shifted & 0xfffffffffffffL) + root_of_half);
  const double s = (near_one - 1) / (near_one + 1);
  double series = 0;
#pragma unroll
  for (int odd = 13; odd > 0; odd -= 2) series = series * (s * s) + 1.0 / odd;
  const double finite = ((int)(shifted >> 32) >> 20) + 2 * M_LOG2E * s * series;
  return (x > 0) & (x < INFINITY) ? finite : (x == 0 ? -INFINITY : (x > 0 ? x : NAN));
}

HL_FUNCTION float hl_wide_exp2(double y) {
  y = y < -200 ? -200 : (y > 200 ? 200 : y);
  const double shifted = y + 0x1.8p52;
  const double r = (y - (shifted - 0x1.8p52)) * M_LN2;
  double series = 1;
#pragma unroll
  for (int power = 9; power > 0; --power) series = series * (r * (1.0 / power)) + 1;
  return series * as_double((as_ulong(shifted) + 1023) << 52);
}

HL_OVERLOAD float hl_own_pow(float a, float b) {
  const float magnitude = fabs(a) == 1 && b == b ? 1 : hl_wide_exp2(b * hl_wide_log2(fabs(a)));
  const bool whole = __builtin_truncf(b) == b;
  const bool odd = whole & (__builtin_truncf(b / 2) != b / 2);
  const float result = (a < 0) & (a > -INFINITY) & !whole ? NAN : magnitude;
  return (b == 0) | (a == 1) ? 1 : (odd ? __builtin_copysignf(result, a) : result);
}
HL_OVERLOAD double hl_own_pow(double a, double b) { return pow(a, b); }
HL_OWN(exp2, hl_wide_exp2(x))
HL_OWN(log2, hl_wide_log2(x))

#undef pow
#undef exp2
#undef log2
#define pow hl_own_pow
#define exp2 hl_own_exp2
#define log2 hl_own_log2

#endif
