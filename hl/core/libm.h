// The C math library, declared so that g++ vectorises calls to it through glibc's libmvec.
#pragma once

#include "hl/core/config.h"

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

// glibc makes these declarations only under -ffast-math. They must name the libm functions
// themselves: g++ leaves a loop scalar if it calls anything else inside a branch.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
#if __GLIBC_PREREQ(2, 35)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
#define HL_IN_LIBMVEC(name, floats, doubles)                          \
  __attribute__((simd("notinbranch"))) float name##f floats noexcept; \
  __attribute__((simd("notinbranch"))) double name doubles noexcept
extern "C" {
HL_IN_LIBMVEC(exp, (float), (double));
HL_IN_LIBMVEC(exp2, (float), (double));
HL_IN_LIBMVEC(expm1, (float), (double));
HL_IN_LIBMVEC(log, (float), (double));
HL_IN_LIBMVEC(log2, (float), (double));
HL_IN_LIBMVEC(log1p, (float), (double));
HL_IN_LIBMVEC(sin, (float), (double));
HL_IN_LIBMVEC(cos, (float), (double));
HL_IN_LIBMVEC(atan, (float), (double));
HL_IN_LIBMVEC(tanh, (float), (double));
HL_IN_LIBMVEC(erf, (float), (double));
HL_IN_LIBMVEC(erfc, (float), (double));
HL_IN_LIBMVEC(pow, (float, float), (double, double));
}
#undef HL_IN_LIBMVEC
#pragma GCC diagnostic pop
#endif
#endif
