// How each element type is stored, widened to what it is computed in, and narrowed back.

typedef float hl_float32_stored;
typedef float hl_float32_value;
typedef ushort hl_float16_stored;
typedef float hl_float16_value;
typedef ushort hl_bfloat16_stored;
typedef float hl_bfloat16_value;
typedef int hl_int32_stored;
typedef int hl_int32_value;
#ifdef HL_DOUBLES
typedef double hl_float64_stored;
typedef double hl_float64_value;
#endif

#define hl_float32_widen(x) (x)
#define hl_float32_narrow(x) (x)
#define hl_float64_widen(x) (x)
#define hl_float64_narrow(x) (x)
#define hl_int32_widen(x) (x)
#define hl_int32_narrow(x) (x)

// The compiler's own conversions vectorise, where the processor has instructions for them.
#if defined(__F16C__) && defined(__clang__)
#define HL_LOAD_HALF(from) __builtin_load_halff(from)
#define HL_STORE_HALF(x, to) __builtin_store_halff(x, to)
#else
#define HL_LOAD_HALF(from) vload_half(0, from)
#define HL_STORE_HALF(x, to) vstore_half_rte(x, 0, to)
#endif

HL_FUNCTION float hl_float16_widen(ushort bits) { return HL_LOAD_HALF((const half*)&bits); }

HL_FUNCTION ushort hl_float16_narrow(float x) {
  ushort bits;
  HL_STORE_HALF(x, (half*)&bits);
  return bits;
}

HL_FUNCTION float hl_bfloat16_widen(ushort bits) { return as_float((uint)bits << 16); }

HL_FUNCTION ushort hl_bfloat16_narrow(float x) {
  const uint wide = as_uint(x);
  return x != x ? 0x7fffU : (wide + 0x7fffU + ((wide >> 16) & 1U)) >> 16;
}

HL_OVERLOAD bool hl_same_bits(int a, int b) { return a == b; }
HL_OVERLOAD bool hl_same_bits(float a, float b) { return as_int(a) == as_int(b); }
#ifdef HL_DOUBLES
HL_OVERLOAD bool hl_same_bits(double a, double b) { return as_long(a) == as_long(b); }
#endif

// An array of lanes stays in a GPU's registers only if its loops are unrolled.
#if HL_GROUP > 1
#define HL_EACH_LANE _Pragma("unroll") for (uint lane = 0; lane < HL_LANES; ++lane)
#else
#define HL_EACH_LANE for (uint lane = 0; lane < HL_LANES; ++lane)
#endif

// A driver for the host's own processors shares its addresses, so there an offset is a pointer.
#ifdef HL_HOST_MEMORY
#define HL_ADDRESS(buffer, offset) ((__global char*)(offset))
#else
#define HL_ADDRESS(buffer, offset) ((buffer) + (offset))
#endif

// Words that OpenCL C reserves, and C and CUDA leave to the user.
#define constant hl_constant
#define generic hl_generic
#define global hl_global
#define half hl_half
#define kernel hl_kernel
#define local hl_local
#define pipe hl_pipe
