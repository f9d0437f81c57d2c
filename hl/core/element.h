// The element types, and the type that each is computed in.
#pragma once

#include "hl/core/config.h"

namespace hl {

/// IEEE binary16, laid out like CUDA's __half. Conversion rounds to nearest, ties to even.
struct half {
  uint16_t bits;

  half() = default;
  HL_HOST_DEVICE half(float value) : bits(narrow(value)) {}
  HL_HOST_DEVICE operator float() const { return widen(bits); }

  HL_HOST_DEVICE static uint16_t narrow(float value) {
#ifdef __CUDA_ARCH__
    uint16_t result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
    return result;
#else
    const auto wide = detail::bit_cast<uint32_t>(value);
    const uint32_t magnitude = wide & 0x7fffffffU;
    // Adding 0.5 leaves a value below 2^-14 in the low mantissa bits, rounded to units of 2^-24.
    const uint32_t subnormal =
        detail::bit_cast<uint32_t>(detail::bit_cast<float>(magnitude) + 0.5F);
    const uint32_t normal = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    const uint32_t finite = magnitude < (113U << 23) ? subnormal & 0x7ffU : normal;
    const uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    return static_cast<uint16_t>(((wide >> 16) & 0x8000U) |
                                 (magnitude < (143U << 23) ? finite : beyond));
#endif
  }

  HL_HOST_DEVICE static float widen(uint16_t bits) {
#ifdef __CUDA_ARCH__
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
#else
    const uint32_t magnitude = bits & 0x7fffU;
    const auto subnormal =
        detail::bit_cast<uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    const uint32_t normal = (magnitude << 13) + (magnitude < 0x7c00U ? 112U << 23 : 224U << 23);
    return detail::bit_cast<float>(((bits & 0x8000U) << 16) |
                                   (magnitude < 0x400U ? subnormal : normal));
#endif
  }
};

/// The upper half of a float, laid out like CUDA's __nv_bfloat16. Rounds to nearest, ties to even.
struct bfloat16 {
  uint16_t bits;

  bfloat16() = default;
  HL_HOST_DEVICE bfloat16(float value) : bits(static_cast<uint16_t>(narrow(value))) {}
  HL_HOST_DEVICE operator float() const {
    return detail::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
  }

  /// The result is in the low 16 bits, so that a loop over floats keeps one lane width.
  HL_HOST_DEVICE static uint32_t narrow(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t result;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(value));
    return result;
#else
    const auto wide = detail::bit_cast<uint32_t>(value);
    const bool nan = static_cast<int32_t>(wide & 0x7fffffffU) > 0x7f800000;
    return nan ? 0x7fffU : (wide + 0x7fffU + ((wide >> 16) & 1U)) >> 16;
#endif
  }
};

template <class T>
inline constexpr bool is_16_bit_v = stl::is_same_v<T, half> || stl::is_same_v<T, bfloat16>;

template <class T>
inline constexpr bool is_element_v = stl::is_same_v<T, float> || stl::is_same_v<T, double> ||
                                     stl::is_same_v<T, int> || is_16_bit_v<T>;

/// What a functor is handed for an element stored as T.
template <class T>
using compute_t = stl::conditional_t<is_16_bit_v<stl::remove_cv_t<T>>, float, stl::remove_cv_t<T>>;

/// The type of a result that has a fraction: double for integers, else the compute type.
template <class T>
using real_t = stl::conditional_t<stl::is_integral_v<T>, double, compute_t<T>>;

}  // namespace hl
