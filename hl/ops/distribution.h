// Turns blocks of four Philox words into random values. Each distribution makes kPerBlock<T> values
// of a block, so value n of a stream comes from block n / kPerBlock<T> alone.
#pragma once

#include "hl/core/math.h"

namespace hl {
namespace detail {

struct RandomBlock {
  uint32_t words[4];

  /// In [0, 1), with every bit of the type random. Signed integers convert in every vector set.
  template <class Real>
  HL_HOST_DEVICE HL_INLINE Real unit(int index) const {
    if constexpr (stl::is_same_v<Real, float>) {
      return static_cast<float>(static_cast<int>(words[index] >> 8)) * 0x1p-24F;
    } else {
      return static_cast<int>(words[2 * index] >> 5) * 0x1p-27 +
             static_cast<int>(words[2 * index + 1] >> 6) * 0x1p-53;
    }
  }

  /// In (0, 1]. A float is finer near 0, which lengthens the normal distribution's tails.
  template <class Real>
  HL_HOST_DEVICE HL_INLINE Real positive_unit(int index) const {
    if constexpr (stl::is_same_v<Real, float>) {
      return static_cast<float>(static_cast<int>(words[index] >> 1)) * 0x1p-31F + 0x1p-32F;
    } else {
      return unit<double>(index) + 0x1p-53;
    }
  }
};

/// The sine and cosine of pi * t, for t in [-1, 1].
template <class Real>
HL_HOST_DEVICE HL_INLINE void sin_cos_pi(Real t, Real& sine, Real& cosine) {
  [[maybe_unused]] constexpr auto kPi = static_cast<Real>(3.14159265358979323846);
#ifdef __CUDA_ARCH__
  if constexpr (stl::is_same_v<Real, float>) {
    __sincosf(kPi * t, &sine, &cosine);  // Within 2^-21 on this range.
  } else {
    sincospi(t, &sine, &cosine);
  }
#else
  sine = hl::sin(kPi * t);
  cosine = hl::sin(kPi * (Real{0.5} - hl::abs(t)));  // Exactly 0 at a quarter turn.
#endif
}

}  // namespace detail

namespace distribution {

struct uniform {
  template <class T>
  static constexpr int kPerBlock = sizeof(T) == 8 ? 2 : 4;

  template <class T>
  HL_HOST_DEVICE HL_INLINE void draw(const detail::RandomBlock& block, compute_t<T>* values) const {
    for (int i = 0; i < kPerBlock<T>; ++i) {
      values[i] = block.unit<compute_t<T>>(i);
      // Rounding to nearest could give 1, so drop the bits that the type lacks.
      if constexpr (is_16_bit_v<T>) {
        constexpr uint32_t kKept = ~0U << (stl::is_same_v<T, half> ? 13 : 16);
        values[i] = detail::bit_cast<float>(detail::bit_cast<uint32_t>(values[i]) & kKept);
      }
    }
  }
};

/// By the Box-Muller transform.
struct normal {
  template <class T>
  static constexpr int kPerBlock = uniform::kPerBlock<T>;

  double mean;
  double stddev;

  template <class T>
  HL_HOST_DEVICE HL_INLINE void draw(const detail::RandomBlock& block, compute_t<T>* values) const {
    draw_pair(block, 0, values);
    if constexpr (kPerBlock<T> == 4) draw_pair(block, 2, values);
  }

 private:
  template <class Real>
  HL_HOST_DEVICE HL_INLINE void draw_pair(const detail::RandomBlock& block, int first,
                                          Real* values) const {
    const Real radius =
        static_cast<Real>(stddev) * hl::sqrt(-2 * hl::log(block.positive_unit<Real>(first)));
    Real sine;
    Real cosine;
    detail::sin_cos_pi(2 * block.unit<Real>(first + 1) - 1, sine, cosine);
    values[first] = radius * cosine + static_cast<Real>(mean);
    values[first + 1] = radius * sine + static_cast<Real>(mean);
  }
};

/// 1 with probability p, else 0: the same values in every type.
struct bernoulli {
  template <class T>
  static constexpr int kPerBlock = 4;

  explicit bernoulli(double probability)
      : p(probability),
        bound(p >= 0 && p <= 1 ? static_cast<uint32_t>(std::rint(p * 0x1p31)) : 0) {}

  double p;
  uint32_t bound;  // For 31 bits of a word, so that it fits for p = 1 too.

  HL_HOST_DEVICE HL_INLINE bool succeeds(uint32_t word) const { return word >> 1 < bound; }

  template <class T>
  HL_HOST_DEVICE HL_INLINE void draw(const detail::RandomBlock& block, compute_t<T>* values) const {
    for (int i = 0; i < 4; ++i) values[i] = succeeds(block.words[i]) ? 1 : 0;
  }
};

/// The factors that drop an element with probability p: bernoulli's values for 1 - p, over 1 - p.
struct dropout {
  template <class T>
  static constexpr int kPerBlock = bernoulli::kPerBlock<T>;

  explicit dropout(double p) : keep(1 - p), scale(p < 1 ? 1 / (1 - p) : 0) {}

  bernoulli keep;
  double scale;

  template <class T>
  HL_HOST_DEVICE HL_INLINE void draw(const detail::RandomBlock& block, compute_t<T>* values) const {
    const auto factor = static_cast<compute_t<T>>(scale);
    for (int i = 0; i < 4; ++i) values[i] = keep.succeeds(block.words[i]) ? factor : 0;
  }
};

}  // namespace distribution

namespace detail {

/// Whether the draws are not stored as they are, but multiply a matrix.
template <class Distribution>
inline constexpr bool kMultiplies = stl::is_same_v<Distribution, distribution::dropout>;

/// Element i of a fill, in row-major order, is value offset + i of the seed's stream.
struct RandomStream {
  uint64_t seed;
  uint64_t offset;
};

}  // namespace detail
}  // namespace hl
