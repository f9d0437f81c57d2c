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
  __device__ HL_INLINE void store(char* address) const { *reinterpret_cast<Pack*>(address) = *this; }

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

/// A pack on its way from any address. Fetching issues loads and get() waits for them, so a thread
/// that fetches all its windows first has all its loads in flight at once.
template <class T, int Width, bool Aligned>
class Window {
 public:
  using Result = Pack<T, Width>;

  /// Starts on `count` consecutive elements, at least one. Later lanes hold anything.
  __device__ HL_INLINE void fetch(const Source& source, const char* address, int count) {
    if (!try_fetch_wide(source, address, count)) {
      fetch_each([&](int lane) { return address + (lane < count ? lane : 0) * sizeof(T); });
    }
  }

  /// Loads the one or two aligned packs that hold the elements, unless one sticks out of the
  /// operand.
  __device__ HL_INLINE bool try_fetch_wide(const Source& source, const char* address, int count) {
    const int bytes = count * static_cast<int>(sizeof(T));
    if (address < source.safe_begin || address + bytes > source.safe_end) return false;
    offset_ = static_cast<int>(reinterpret_cast<uintptr_t>(address) % Result::kBytes);
    raw_.first = Result::load(address - offset_);
    raw_.second = {};
    if (offset_ + bytes > Result::kBytes) {
      raw_.second = Result::load(address - offset_ + Result::kBytes);
    }
    return true;
  }

  /// Loads lane i from address_of(i), which is called for each lane in order.
  template <class AddressOf>
  __device__ HL_INLINE void fetch_each(AddressOf address_of) {
    if constexpr (is_16_bit_v<T>) {
      Values<uint32_t, Width> lanes;
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        lanes.at[i] = *reinterpret_cast<const uint16_t*>(address_of(i));
      }
      raw_ = detail::bit_cast<Raw>(lanes);
      offset_ = kWordALane;
    } else {
      Values<T, Width> lanes;
#pragma unroll
      for (int i = 0; i < Width; ++i) lanes.at[i] = *reinterpret_cast<const T*>(address_of(i));
      raw_ = {Result::narrow(lanes), {}};
      offset_ = 0;
    }
  }

  __device__ HL_INLINE Result get() const {
    auto words = detail::bit_cast<Values<uint32_t, 2 * kWords>>(raw_);
    Result pack;
    if (is_16_bit_v<T> && offset_ == kWordALane) {
#pragma unroll
      for (int i = 0; i < kWords; ++i) {
        pack.words[i] = __byte_perm(words.at[2 * i], words.at[2 * i + 1], 0x5410);
      }
      return pack;
    }
    // One step for each bit of the offset: a run-time index would move the words out of registers.
#pragma unroll
    for (int step = kWords / 2; step * 4 >= static_cast<int>(sizeof(T)); step /= 2) {
#pragma unroll
      for (int i = 0; i + step < 2 * kWords; ++i) {
        words.at[i] = (offset_ & (step * 4)) != 0 ? words.at[i + step] : words.at[i];
      }
    }
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      pack.words[i] = is_16_bit_v<T> ? __funnelshift_r(words.at[i], words.at[i + 1], offset_ * 8)
                                     : words.at[i];
    }
    return pack;
  }

 private:
  static constexpr int kWords = Result::kWords;
  // Marks 16-bit elements that were loaded one by one: packing them at once would wait for them.
  static constexpr int kWordALane = -1;

  struct Raw {
    Result first;
    Result second;
  };

  Raw raw_;
  int offset_;
};

/// For kernels whose packs are all whole and aligned.
template <class T, int Width>
class Window<T, Width, true> {
 public:
  __device__ HL_INLINE void fetch(const Source& /*source*/, const char* address, int /*count*/) {
    pack_ = Pack<T, Width>::load(address);
  }
  __device__ HL_INLINE Pack<T, Width> get() const { return pack_; }

 private:
  Pack<T, Width> pack_;
};

}  // namespace hl::gpu
