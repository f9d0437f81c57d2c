// Khronos's C++ bindings, on an OpenCL library that is loaded on first use.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "hl/core/error.h"

namespace hl::opencl {

/// Call it before any other use of OpenCL. Throws if there is no library, or if it was loaded by a
/// parent process, whose driver threads this one lacks.
void load(const char* function);

[[noreturn]] void fail_with(const char* function, const cl::Error& error);

/// Returns body(), and turns its cl::Error into hl::Error.
template <class Body>
auto checked(const char* function, Body body) {
  load(function);
  try {
    return body();
  } catch (const cl::Error& error) {
    fail_with(function, error);
  }
}

}  // namespace hl::opencl
