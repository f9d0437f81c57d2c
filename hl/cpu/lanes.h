// The CPU kernels work on blocks of 16 elements, in plain loops that the compiler vectorises. This
// file has, for each instruction set, the few steps that it would not vectorise well.
#pragma once

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "hl/core/element.h"

// For hl's own loops over lanes. simdlen keeps AVX-512 at its full width.
#define HL_SIMD_LOOP _Pragma("omp simd simdlen(16)")

// For loops that call a user's code. `omp simd` would be wrong there: after inlining, g++ and clang
// let all lanes share the functor's local arrays. These hints promise nothing. g++'s keeps the loop
// whole until it is vectorised, and unrolls it afterwards.
#ifdef __clang__
#define HL_FUNCTOR_LOOP \
  _Pragma("clang loop vectorize_width(16) interleave_count(1) unroll(disable)")
#else
#define HL_FUNCTOR_LOOP _Pragma("GCC unroll 4")
#endif

#define HL_AVX2 __attribute__((target("avx2,fma,f16c")))
#define HL_AVX512_FEATURES "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl"
#define HL_AVX512 __attribute__((target(HL_AVX512_FEATURES)))

namespace hl::cpu {

inline constexpr int kLanes = 16;

template <class T>
struct alignas(64) Lanes {
  T at[kLanes];
};

// In each set, `bytes` is a constant multiple of 64, and pointers to Lanes are aligned.
// copy_first reads only `count` values, at least one, and repeats the first in the other lanes.
// widen and narrow convert between 16 stored values and 16 lanes: half to and from float, and
// 16-bit integers to and from 32-bit ones.

struct Baseline {
  static HL_INLINE void copy(void* to, const void* from, int bytes) {
    std::memcpy(to, from, bytes);
  }

  static HL_INLINE bool same(const void* a, const void* b, int bytes) {
    return std::memcmp(a, b, bytes) == 0;
  }

  template <class T>
  static HL_INLINE void copy_first(const T* from, int count, Lanes<T>& to) {
    const T first = *from;
    HL_SIMD_LOOP
    for (int i = 0; i < kLanes; ++i) to.at[i] = i < count ? from[i] : first;
  }

  template <class Stored, class Wide>
  static HL_INLINE void widen(const Stored* from, Lanes<Wide>& to) {
    HL_SIMD_LOOP
    for (int i = 0; i < kLanes; ++i) to.at[i] = from[i];
  }

  template <class Wide, class Stored>
  static HL_INLINE void narrow(const Lanes<Wide>& from, Stored* to) {
    HL_SIMD_LOOP
    for (int i = 0; i < kLanes; ++i) to[i] = static_cast<Stored>(from.at[i]);
  }
};

#ifdef __x86_64__

struct Avx2 {
  HL_AVX2 static void copy(void* to, const void* from, int bytes) {
    for (int i = 0; i < bytes / 64; ++i) {
      put(to, 2 * i, get(from, 2 * i));
      put(to, 2 * i + 1, get(from, 2 * i + 1));
    }
  }

  HL_AVX2 static bool same(const void* a, const void* b, int bytes) {
    __m256i difference = _mm256_setzero_si256();
    for (int i = 0; i < bytes / 32; ++i) {
      difference = _mm256_or_si256(difference, _mm256_xor_si256(get(a, i), get(b, i)));
    }
    return _mm256_testz_si256(difference, difference) != 0;
  }

  template <class T>
  HL_AVX2 static void copy_first(const T* from, int count, Lanes<T>& to) {
    if constexpr (sizeof(T) == 2) {
      // A masked load takes pairs, so the last value comes on its own.
      const __m256i lane = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
      const __m256i last = _mm256_set1_epi16(static_cast<int16_t>(count - 1));
      const __m256i past = _mm256_cmpgt_epi16(lane, last);
      const __m256i pairs = _mm256_maskload_epi32(reinterpret_cast<const int*>(from),
                                                  _mm256_cmpeq_epi32(past, _mm256_setzero_si256()));
      const __m256i real =
          _mm256_blendv_epi8(pairs, _mm256_set1_epi16(detail::bit_cast<int16_t>(from[count - 1])),
                             _mm256_cmpeq_epi16(lane, last));
      put(to.at, 0,
          _mm256_blendv_epi8(real, _mm256_set1_epi16(detail::bit_cast<int16_t>(*from)), past));
    } else {
      Baseline::copy_first(from, count, to);
    }
  }

  HL_AVX2 static void widen(const half* from, Lanes<float>& to) {
    _mm256_store_ps(to.at, _mm256_cvtph_ps(get_half(from, 0)));
    _mm256_store_ps(to.at + 8, _mm256_cvtph_ps(get_half(from, 1)));
  }

  HL_AVX2 static void widen(const uint16_t* from, Lanes<uint32_t>& to) {
    put(to.at, 0, _mm256_cvtepu16_epi32(get_half(from, 0)));
    put(to.at, 1, _mm256_cvtepu16_epi32(get_half(from, 1)));
  }

  HL_AVX2 static void narrow(const Lanes<float>& from, half* to) {
    put(to, 0,
        _mm256_set_m128i(_mm256_cvtps_ph(_mm256_load_ps(from.at + 8), _MM_FROUND_TO_NEAREST_INT),
                         _mm256_cvtps_ph(_mm256_load_ps(from.at), _MM_FROUND_TO_NEAREST_INT)));
  }

  HL_AVX2 static void narrow(const Lanes<uint32_t>& from, uint16_t* to) {
    // Packing works within 128-bit halves, which leaves the middle quarters swapped.
    put(to, 0,
        _mm256_permute4x64_epi64(_mm256_packus_epi32(get(from.at, 0), get(from.at, 1)), 0xd8));
  }

 protected:
  HL_AVX2 static __m256i get(const void* from, int index) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from) + index);
  }
  HL_AVX2 static void put(void* to, int index, __m256i value) {
    _mm256_storeu_si256(static_cast<__m256i*>(to) + index, value);
  }
  HL_AVX2 static __m128i get_half(const void* from, int index) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from) + index);
  }
};

// The zero-masking forms, with every lane on, spare g++ 12 a false "uninitialized" warning.
struct Avx512 : Avx2 {
  static constexpr __mmask16 kAll = 0xffff;

  HL_AVX512 static void copy(void* to, const void* from, int bytes) {
    for (int i = 0; i < bytes / 64; ++i) {
      _mm512_storeu_si512(static_cast<__m512i*>(to) + i,
                          _mm512_loadu_si512(static_cast<const __m512i*>(from) + i));
    }
  }

  HL_AVX512 static void stream_lines(void* to, const void* from, int bytes) {
    for (int i = 0; i < bytes / 64; ++i) {
      _mm512_stream_si512(static_cast<__m512i*>(to) + i, static_cast<const __m512i*>(from)[i]);
    }
  }

  HL_AVX512 static bool same(const void* a, const void* b, int bytes) {
    unsigned differing = 0;
    for (int i = 0; i < bytes / 64; ++i) {
      differing |= _mm512_cmpneq_epi32_mask(static_cast<const __m512i*>(a)[i],
                                            static_cast<const __m512i*>(b)[i]);
    }
    return differing == 0;
  }

  template <class T>
  HL_AVX512 static void copy_first(const T* from, int count, Lanes<T>& to) {
    const unsigned mask = (1U << count) - 1;
    if constexpr (sizeof(T) == 2) {
      put(to.at, 0,
          _mm256_mask_loadu_epi16(_mm256_set1_epi16(detail::bit_cast<int16_t>(*from)), mask, from));
    } else if constexpr (sizeof(T) == 4) {
      const __m512i first = _mm512_set1_epi32(detail::bit_cast<int32_t>(*from));
      _mm512_store_si512(to.at, _mm512_mask_loadu_epi32(first, mask, from));
    } else {
      const __m512i first = _mm512_set1_epi64(detail::bit_cast<int64_t>(*from));
      _mm512_store_si512(to.at, _mm512_mask_loadu_epi64(first, mask, from));
      _mm512_store_si512(to.at + 8, _mm512_mask_loadu_epi64(first, mask >> 8, from + 8));
    }
  }

  HL_AVX512 static void widen(const half* from, Lanes<float>& to) {
    _mm512_store_ps(to.at, _mm512_maskz_cvtph_ps(kAll, get(from, 0)));
  }

  HL_AVX512 static void widen(const uint16_t* from, Lanes<uint32_t>& to) {
    _mm512_store_si512(to.at, _mm512_maskz_cvtepu16_epi32(kAll, get(from, 0)));
  }

  HL_AVX512 static void narrow(const Lanes<float>& from, half* to) {
    put(to, 0, _mm512_maskz_cvtps_ph(kAll, _mm512_load_ps(from.at), _MM_FROUND_TO_NEAREST_INT));
  }

  HL_AVX512 static void narrow(const Lanes<uint32_t>& from, uint16_t* to) {
    put(to, 0, _mm512_maskz_cvtepi32_epi16(kAll, _mm512_load_si512(from.at)));
  }
};

template <size_t... I>
HL_INLINE void stream_pieces(const __m128i* from, __m128i* to, std::index_sequence<I...> /*all*/) {
  (_mm_stream_si128(to + I, from[I]), ...);
}

#endif

template <class Set, class T>
HL_INLINE void load(const T* from, Lanes<compute_t<T>>& to) {
  if constexpr (std::is_same_v<T, bfloat16>) {
    Lanes<uint32_t> bits;
    Set::widen(reinterpret_cast<const uint16_t*>(from), bits);
    HL_SIMD_LOOP
    for (int i = 0; i < kLanes; ++i) to.at[i] = detail::bit_cast<float>(bits.at[i] << 16);
  } else if constexpr (std::is_same_v<T, half>) {
    Set::widen(from, to);
  } else if constexpr (is_element_v<T>) {
    Set::copy(to.at, from, sizeof(to.at));
  } else {
    std::memcpy(to.at, from, sizeof(to.at));
  }
}

/// Reads only `count` elements, at least one. The other lanes repeat the first, so that a functor
/// sees only values that the caller gave it.
template <class Set, class T>
HL_INLINE void load_first(const T* from, int count, Lanes<compute_t<T>>& to) {
  if constexpr (is_16_bit_v<T>) {
    Lanes<T> stored;
    Set::copy_first(from, count, stored);
    load<Set>(stored.at, to);
  } else {
    Set::copy_first(from, count, to);
  }
}

template <class Set, class T>
HL_INLINE void store(const Lanes<compute_t<T>>& from, T* to) {
  if constexpr (std::is_same_v<T, bfloat16>) {
    Lanes<uint32_t> bits;
    HL_SIMD_LOOP
    for (int i = 0; i < kLanes; ++i) bits.at[i] = bfloat16::narrow(from.at[i]);
    Set::narrow(bits, reinterpret_cast<uint16_t*>(to));
  } else if constexpr (std::is_same_v<T, half>) {
    Set::narrow(from, to);
  } else if constexpr (is_element_v<T>) {
    Set::copy(to, from.at, sizeof(from.at));
  } else {
    std::memcpy(to, from.at, sizeof(from.at));
  }
}

/// A store past the cache, which saves reading the line first, to an address aligned to 16 bytes.
/// finish_streaming() must follow before another thread reads it.
template <class Set, class T>
HL_INLINE void stream(const Lanes<compute_t<T>>& from, T* to) {
#ifdef __x86_64__
  Lanes<T> stored;
  store<Set>(from, stored.at);
  if constexpr (std::is_same_v<Set, Avx512> && sizeof(T) >= 4) {
    if (reinterpret_cast<uintptr_t>(to) % 64 == 0)
      return Set::stream_lines(to, stored.at, sizeof(stored.at));
  }
  stream_pieces(reinterpret_cast<const __m128i*>(stored.at), reinterpret_cast<__m128i*>(to),
                std::make_index_sequence<sizeof(T) * kLanes / 16>{});
#else
  store<Set>(from, to);
#endif
}

HL_INLINE void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace hl::cpu
