// Wraps a functor's text in C functions, in what CUDA C++ and OpenCL C share. A device's prelude
// defines these macros for them:
//
//   HL_FUNCTION, HL_CONSTANT      Precede a function, and a constant.
//   HL_UNARY(f), HL_BINARY(f)     Define hl_f for any arithmetic types, from the C library's f.
//   HL_BIND(type, name, pointer)  Gives a name to *pointer, which has the name's last value after
//   HL_DONE, HL_KEEP(name, pointer)   the statements have ended or returned.
//
// It also defines hl_f for each function that the C library lacks, or has for fewer types.
#pragma once

#include "hl/ops/text_call.h"

namespace hl::detail {

/// "float", "double" or "int": what a value stored as `dtype` is computed in.
const char* c_type_of(hl_dtype dtype);

/// The math functions, T, hl_scalars, and the prototypes. An element-wise functor has
///
///   hl_body(a pointer to each operand, p)
///
/// and an aggregate has the types hl_state and hl_result, and
///
///   hl_init(&state, p), hl_map(&state, a pointer to each input, index, p),
///   hl_merge(&state, other, p) and hl_finish(&out, state, count, p).
std::string text_declarations(const TextCall& call);

/// The functions, with the user's line numbers. They go last, where the user's macros reach
/// nothing of hl's.
std::string text_definitions(const TextCall& call);

/// Throws HL_ERROR_COMPILE.
[[noreturn]] void fail_to_compile(const TextCall& call, const std::string& compiler,
                                  std::string log);

}  // namespace hl::detail
