// What comes first in a program: the macros that hl/ops/text_source.h and hl/core/math_float.h ask
// for, apart from those in math.cl.

#ifdef HL_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HL_IF_DOUBLES(code) code
typedef double hl_widest;
#else
#define HL_IF_DOUBLES(code)
typedef float hl_widest;
#endif

#define HL_FUNCTION static inline __attribute__((always_inline))
#define HL_OVERLOAD HL_FUNCTION __attribute__((overloadable))
#define HL_CONSTANT __constant
#define HL_BIND(type, name, pointer) type name = *(pointer);
#define HL_DONE \
  hl_done:;
#define HL_KEEP(name, pointer) *(pointer) = name;

#define HL_HOST_DEVICE
#define HL_INLINE HL_OVERLOAD
#define fabsf fabs
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

// A constant expression, whatever the driver's is.
#undef INFINITY
#define INFINITY __builtin_inff()
