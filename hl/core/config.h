// What differs between g++, clang, nvcc and NVRTC, for every header that both devices share.
#pragma once

#ifdef __CUDACC_RTC__
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#else
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#endif

#ifdef __CUDACC__
#define HL_HOST_DEVICE __host__ __device__
#else
#define HL_HOST_DEVICE
#endif

#ifdef __CUDACC_RTC__
#define HL_API
#else
#define HL_API __attribute__((visibility("default")))
#endif

// For whatever lies between a kernel and the user's functor, and, second, for the function that
// calls it. The CPU kernels are marked `flatten`: with clang that reaches one call deep, and with
// g++ it stops at an always_inline function.
#ifdef __CUDA_ARCH__
#define HL_INLINE __forceinline__
#define HL_INLINE_CALLER __forceinline__
#elif defined(__clang__)
#define HL_INLINE inline __attribute__((always_inline))
#define HL_INLINE_CALLER inline __attribute__((always_inline, flatten))
#else
#define HL_INLINE inline
#define HL_INLINE_CALLER inline
#endif

// Precedes a host-and-device template that calls a functor, so that nvcc lets a host-only functor
// through on the CPU. Kernels must then check for themselves that it is device code.
#ifdef __NVCC__
#define HL_CALLS_USER_CODE _Pragma("nv_exec_check_disable")
#else
#define HL_CALLS_USER_CODE
#endif

// The inline namespace for templates whose bodies differ under a CUDA compiler. Without it the
// linker could hand an nvcc caller the body that g++ compiled.
#ifdef __CUDACC__
#define HL_COMPILER_NAMESPACE with_cuda
#else
#define HL_COMPILER_NAMESPACE without_cuda
#endif

namespace hl {

#ifdef __CUDACC_RTC__
namespace stl = ::cuda::std;
#else
namespace stl = ::std;
#endif

using stl::int32_t;
using stl::int64_t;
using stl::uint16_t;
using stl::uint32_t;
using stl::uint64_t;
using stl::uintptr_t;

namespace detail {

template <class To, class From>
HL_HOST_DEVICE HL_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDA_ARCH__
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
#else
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
#endif
}

// For a count of 0 or more. Unlike (count + step - 1) / step, it cannot overflow.
HL_HOST_DEVICE constexpr int64_t ceil_div(int64_t count, int64_t step) {
  return count / step + (count % step != 0 ? 1 : 0);
}

HL_HOST_DEVICE constexpr int64_t round_up(int64_t count, int64_t step) {
  return ceil_div(count, step) * step;
}

template <class...>
inline constexpr bool kNever = false;

}  // namespace detail
}  // namespace hl
