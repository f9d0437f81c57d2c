// Math that takes mixed types, as C's operators do, and treats NaN as hl's does.

// clang-format off

// Each use of these is X(name, other, a type, formula).
#define HL_EACH_TYPE(X, name, other, formula)                                             \
  X(name, other, int, formula) X(name, other, uint, formula) X(name, other, long, formula) \
  X(name, other, ulong, formula) X(name, other, float, formula)                            \
  HL_IF_DOUBLES(X(name, other, double, formula))
#define HL_EACH_PAIR(X, name, formula)                                              \
  HL_EACH_TYPE(X, name, int, formula) HL_EACH_TYPE(X, name, uint, formula)          \
  HL_EACH_TYPE(X, name, long, formula) HL_EACH_TYPE(X, name, ulong, formula)        \
  HL_EACH_TYPE(X, name, float, formula) HL_IF_DOUBLES(HL_EACH_TYPE(X, name, double, formula))

// The type of a sum of an A and a B, and the same with the widest floating type for an integer.
#define HL_SUM(A, B) __typeof__((A)0 + (B)0)
#define HL_IS_FLOAT(Type) __builtin_types_compatible_p(Type, float)
#define HL_REAL(A, B) __typeof__(__builtin_choose_expr(HL_IS_FLOAT(HL_SUM(A, B)), 0.0F, (hl_widest)0))

#define HL_OF_ONE(name, Result, A, formula) \
  HL_OVERLOAD Result name(A given) {        \
    const Result x = given;                 \
    return formula;                         \
  }
#define HL_OF_TWO(name, Result, A, B, formula) \
  HL_OVERLOAD Result name(A first, B second) { \
    const Result a = first;                    \
    const Result b = second;                   \
    return formula;                            \
  }
#define HL_REAL_OF_ONE(name, unused, A, formula) HL_OF_ONE(name, HL_REAL(A, A), A, formula)
#define HL_REAL_OF_TWO(name, A, B, formula) HL_OF_TWO(name, HL_REAL(A, B), A, B, formula)
#define HL_ONE_OF_TWO(name, A, B, formula) HL_OF_TWO(name, HL_SUM(A, B), A, B, formula)
#define HL_TRUTH(name, unused, A, formula) \
  HL_OVERLOAD int name(A given) {          \
    const HL_REAL(A, A) x = given;         \
    return formula;                        \
  }

#define HL_UNARY(f) HL_EACH_TYPE(HL_REAL_OF_ONE, hl_##f, none, f(x))
#define HL_BINARY(f) HL_EACH_PAIR(HL_REAL_OF_TWO, hl_##f, f(a, b))

HL_OF_ONE(hl_abs, int, int, abs(x))
HL_OF_ONE(hl_abs, long, long, abs(x))
HL_OF_ONE(hl_abs, uint, uint, x)
HL_OF_ONE(hl_abs, ulong, ulong, x)
HL_OF_ONE(hl_abs, float, float, fabs(x))
HL_IF_DOUBLES(HL_OF_ONE(hl_abs, double, double, fabs(x)))
HL_EACH_PAIR(HL_ONE_OF_TWO, hl_max, ((a != a) | (a > b)) ? a : b)
HL_EACH_PAIR(HL_ONE_OF_TWO, hl_min, ((a != a) | (a < b)) ? a : b)
#define hl_clamp(x, low, high) hl_min(hl_max(x, low), high)

HL_OVERLOAD float hl_fused(float a, float b, float c) { return fma(a, b, c); }
#ifdef HL_DOUBLES
HL_OVERLOAD double hl_fused(double a, double b, double c) { return fma(a, b, c); }
#endif
#define HL_AS_REAL(x, a, b, c) (HL_REAL(__typeof__((a) * (b)), __typeof__(c)))(x)
#define hl_fma(a, b, c) hl_fused(HL_AS_REAL(a, a, b, c), HL_AS_REAL(b, a, b, c), HL_AS_REAL(c, a, b, c))

HL_EACH_TYPE(HL_TRUTH, hl_isnan, none, x != x)
HL_EACH_TYPE(HL_TRUTH, hl_isinf, none, fabs(x) == INFINITY)
HL_EACH_TYPE(HL_TRUTH, hl_isfinite, none, fabs(x) < INFINITY)

HL_EACH_TYPE(HL_REAL_OF_ONE, hl_sigmoid, none, (x < 0 ? exp(-fabs(x)) : 1) / (1 + exp(-fabs(x))))
HL_EACH_TYPE(HL_REAL_OF_ONE, hl_softplus, none, (x > 0 ? x : 0) + log1p(exp(-fabs(x))))
HL_EACH_TYPE(HL_REAL_OF_ONE, hl_normal_cdf, none, erfc(x * (__typeof__(x))(-0.70710678118654752)) / 2)

// clang-format on
