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
