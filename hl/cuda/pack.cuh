// Moves a few consecutive elements between memory and registers with the widest accesses that
// their address allows.
#pragma once

#include "hl/core/element.h"
#include "hl/cuda/kernel_args.h"

namespace hl::gpu {

template <class T, int Width>
struct Values {
  T at[Width];
};

/// Width elements as they lie in memory.
template <class T, int Width>
struct alignas(Width * sizeof(T)) Pack {
  static constexpr int kBytes = Width * sizeof(T);
  static constexpr int kWords = kBytes / 4;
  uint32_t words[kWords];

  __device__ HL_INLINE static Pack load(const char* address) {
    return *reinterpret_cast<const Pack*>(address);
  }
  __device__ HL_INLINE void store(char* address) const {
    *reinterpret_cast<Pack*>(address) = *this;
  }

  __device__ HL_INLINE Values<compute_t<T>, Width> widen() const {
    if constexpr (is_16_bit_v<T>) {
      Values<float, Width> values;
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        const uint32_t word = words[i / 2];
        if constexpr (stl::is_same_v<T, bfloat16>) {
          values.at[i] = __uint_as_float(i % 2 == 0 ? word << 16 : word & 0xffff0000U);
        } else {
          values.at[i] = half::widen(static_cast<uint16_t>(i % 2 == 0 ? word : word >> 16));
        }
      }
      return values;
    } else {
      return detail::bit_cast<Values<T, Width>>(words);
    }
  }

  __device__ HL_INLINE static Pack narrow(const Values<compute_t<T>, Width>& values) {
    if constexpr (is_16_bit_v<T>) {
      Pack pack;
#pragma unroll
      for (int i = 0; i < kWords; ++i) {
        pack.words[i] = narrow_pair(values.at[2 * i], values.at[2 * i + 1]);
      }
      return pack;
    } else {
      return detail::bit_cast<Pack>(values);
    }
  }

 private:
  __device__ HL_INLINE static uint32_t narrow_pair(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint32_t pair;
    if constexpr (stl::is_same_v<T, half>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
#else
    return T(low).bits | static_cast<uint32_t>(T(high).bits) << 16;
#endif
  }
};

/// Loads `count` elements one by one. The other lanes are 0.
template <class T, int Width>
__device__ HL_INLINE Values<T, Width> load_first(const char* address, int count) {
  Values<T, Width> lanes{};
#pragma unroll
  for (int lane = 0; lane < Width; ++lane) {
    if (lane < count) lanes.at[lane] = reinterpret_cast<const T*>(address)[lane];
  }
  return lanes;
}

/// Consecutive elements at any address, on their way in as the one or two aligned packs that hold
/// them. load() does not wait and get() does: with no branch between a thread's loads, they are all
/// in flight at once.
template <class T, int Width, bool Aligned = false>
class Window {
 public:
  using Result = Pack<T, Width>;

  /// Lanes from `count` on hold anything. With 0 or fewer, nothing is read.
  __device__ HL_INLINE void load(const char* address, int count) {
    load(address, count,
         Aligned ? 0 : static_cast<int>(reinterpret_cast<uintptr_t>(address) % Result::kBytes));
  }

  /// For a caller that knows how many bytes into a pack the address is.
  __device__ HL_INLINE void load(const char* address, int count, int offset) {
    offset_ = offset;
    packs_ = {};
    if (count > 0) packs_.at[0] = Result::load(address - offset_);
    if (!Aligned && offset_ + count * static_cast<int>(sizeof(T)) > Result::kBytes) {
      packs_.at[1] = Result::load(address - offset_ + Result::kBytes);
    }
  }

  /// Holds a pack that came some other way.
  __device__ HL_INLINE void set(const Result& pack) {
    offset_ = 0;
    packs_ = {{pack}};
  }

  __device__ HL_INLINE Result get() const {
    constexpr int kWords = Result::kWords;
    auto words = detail::bit_cast<Values<uint32_t, 2 * kWords>>(packs_);
    // One step for each bit of the offset: a run-time index would move the words out of registers.
#pragma unroll
    for (int step = kWords / 2; step > 0; step /= 2) {
#pragma unroll
      for (int i = 0; i + step < 2 * kWords; ++i) {
        words.at[i] = (offset_ & (step * 4)) != 0 ? words.at[i + step] : words.at[i];
      }
    }
    // Only 16-bit types need this step, but it keeps the last word in use for all. Otherwise ptxas
    // reuses that word's register at once, which waits for the load.
    Result pack;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      pack.words[i] =
          Aligned ? words.at[i] : __funnelshift_r(words.at[i], words.at[i + 1], offset_ * 8);
    }
    return pack;
  }

 private:
  Values<Result, 2> packs_;
  int offset_;
};

}  // namespace hl::gpu
