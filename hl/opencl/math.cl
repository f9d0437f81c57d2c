// Math that takes mixed types, and treats NaN as hl's does.

// An integer is computed in the widest type, or in that of a floating argument beside it.
#define HL_ONE(Result, name, A, formula) \
  HL_OVERLOAD Result name(A given) {     \
    const Result x = given;              \
    return formula;                      \
  }
#define HL_FLOATING(name, formula) \
  HL_ONE(float, name, float, formula) HL_IF_DOUBLES(HL_ONE(double, name, double, formula))
#define HL_ANY_ONE(name, formula) HL_FLOATING(name, formula) HL_ONE(hl_widest, name, int, formula)

#define HL_TWO(Result, name, A, B, formula)    \
  HL_OVERLOAD Result name(A first, B second) { \
    const Result a = first;                    \
    const Result b = second;                   \
    return formula;                            \
  }
#define HL_BESIDE(Result, name, Narrower, formula) \
  HL_TWO(Result, name, Result, Narrower, formula) HL_TWO(Result, name, Narrower, Result, formula)
#define HL_ANY_TWO(OfIntegers, name, formula)                 \
  HL_TWO(OfIntegers, name, int, int, formula)                 \
  HL_TWO(float, name, float, float, formula)                  \
  HL_BESIDE(float, name, int, formula)                        \
  HL_IF_DOUBLES(HL_TWO(double, name, double, double, formula) \
                    HL_BESIDE(double, name, int, formula) HL_BESIDE(double, name, float, formula))

#define HL_UNARY(f) HL_ANY_ONE(hl_##f, f(x))
#define HL_BINARY(f) HL_ANY_TWO(hl_widest, hl_##f, f(a, b))

HL_FLOATING(hl_abs, fabs(x))
HL_ONE(int, hl_abs, int, x < 0 ? -x : x)
HL_ANY_TWO(int, hl_max, ((a != a) | (a > b)) ? a : b)
HL_ANY_TWO(int, hl_min, ((a != a) | (a < b)) ? a : b)
#define hl_clamp(x, low, high) hl_min(hl_max(x, low), high)
#define HL_AS_SUM(x, a, b, c) (__typeof__(1.0F * (a) * (b) + (c)))(x)
HL_OVERLOAD float hl_fused(float a, float b, float c) { return fma(a, b, c); }
#ifdef HL_DOUBLES
HL_OVERLOAD double hl_fused(double a, double b, double c) { return fma(a, b, c); }
#endif
#define hl_fma(a, b, c) \
  hl_fused(HL_AS_SUM(a, a, b, c), HL_AS_SUM(b, a, b, c), HL_AS_SUM(c, a, b, c))

#define HL_TEST(name, formula)                           \
  HL_OVERLOAD int name(float x) { return formula; }      \
  HL_OVERLOAD int name(int x) { return name((float)x); } \
  HL_IF_DOUBLES(HL_OVERLOAD int name(double x) { return formula; })
HL_TEST(hl_isnan, x != x)
HL_TEST(hl_isinf, fabs(x) == INFINITY)
HL_TEST(hl_isfinite, fabs(x) < INFINITY)

HL_ANY_ONE(hl_sigmoid, (x < 0 ? exp(-fabs(x)) : 1) / (1 + exp(-fabs(x))))
HL_ANY_ONE(hl_softplus, (x > 0 ? x : 0) + log1p(exp(-fabs(x))))
HL_ANY_ONE(hl_normal_cdf, erfc((__typeof__(x))-0.70710678118654752 * x) / 2)
