// Moves packs between global memory at any alignment, shared memory and registers.
#pragma once

#include "hl/core/fault.h"
#include "hl/core/row_use.h"
#include "hl/cuda/pack.cuh"
#include "hl/cuda/row_map_args.h"

namespace hl::gpu {

template <class T>
using FullPack = Pack<T, kPackBytes / sizeof(T)>;

__device__ HL_INLINE char* shared_memory() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<char*>(dynamic_shared);
}

/// Whether a whole window stays within the operand.
__device__ HL_INLINE bool fits_window(const RowMapOperand& operand, const char* address) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  return (operand.route != Route::repeated) & (at >= operand.first_safe) &
         (at <= operand.last_safe);
}

/// Loads `count` elements, at least one, one by one. The other lanes repeat the first.
template <class T>
__device__ HL_INLINE FullPack<T> load_singly(const RowMapOperand& operand, const char* address,
                                             int count) {
  constexpr int kWidth = kPackBytes / sizeof(T);
  if (operand.route == Route::repeated) count = 1;
  Values<T, kWidth> lanes;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    lanes.at[lane] = reinterpret_cast<const T*>(address)[lane < count ? lane : 0];
  }
  return detail::bit_cast<FullPack<T>>(lanes);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

/// Called by a warp. This takes a third of the instructions that windows do, and no registers. If a
/// 16-bit row starts inside a word, it lands one element early, for straighten() to mend.
template <class T>
__device__ HL_INLINE void start_copy_by_words(char* to, const char* from, int bytes, int member) {
  constexpr int kWord = sizeof(T) == 8 ? 8 : 4;
  constexpr int kStep = kWarpThreads * kWord;
  constexpr int kBatch = 8;
  const int head =
      is_16_bit_v<T> && bytes > 0 ? static_cast<int>(reinterpret_cast<uintptr_t>(from) % kWord) : 0;
  const int body = (bytes - head) & -kWord;
  auto target = static_cast<uint32_t>(__cvta_generic_to_shared(to + member * kWord));
  const char* source = from + head + member * kWord;
  const auto copy = [&](int at) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(target + at), "l"(source + at),
                 "n"(kWord)
                 : "memory");
  };
  int left = body - member * kWord;
#pragma unroll 1
  for (; left > (kBatch - 1) * kStep;
       left -= kBatch * kStep, target += kBatch * kStep, source += kBatch * kStep) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) copy(i * kStep);
  }
#pragma unroll
  for (int i = 0; i < kBatch - 1; ++i) {
    if (i * kStep < left) copy(i * kStep);
  }
  const int edge = member == 0 ? 0 : head + body;
  if (is_16_bit_v<T> && (member == 0 ? head != 0 : member == 1 && edge < bytes)) {
    *reinterpret_cast<T*>(to + edge - head) = *reinterpret_cast<const T*>(from + edge);
  }
}

#endif

/// Called by a warp after finish_copies(), for 16-bit elements that start_copy() took by words.
__device__ HL_INLINE void straighten([[maybe_unused]] char* to, [[maybe_unused]] const char* from,
                                     [[maybe_unused]] int bytes, [[maybe_unused]] int member) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  constexpr int kRound = kWarpThreads * kPackBytes;
  if (reinterpret_cast<uintptr_t>(from) % 4 == 0) return;
  // From the end, since a pack takes its first element from the one before.
#pragma unroll 1
  for (int round = (bytes - 1) & -kRound; round >= 0; round -= kRound) {
    const int at = ::min(round + member * kPackBytes, (bytes - 1) & -kPackBytes);
    uint32_t before = *reinterpret_cast<const uint32_t*>(to + at - 4);
    auto pack = FullPack<half>::load(to + at);
#pragma unroll
    for (uint32_t& word : pack.words) {
      const uint32_t own = word;
      word = __funnelshift_r(before, own, 16);
      before = own;
    }
    __syncwarp();
    if (at == round + member * kPackBytes) pack.store(to + at);
  }
  __syncwarp();
#endif
}

/// Called by a team, to copy `bytes` of a row to an aligned address in shared memory. They have
/// arrived after finish_copies().
template <class T>
__device__ HL_INLINE void start_copy(char* to, const RowMapOperand& operand, const char* from,
                                     int bytes, int member, int team) {
  constexpr int kSize = sizeof(T);
  constexpr int kBatch = 3;
  const int step = team * kPackBytes;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if (operand.route == Route::by_words) return start_copy_by_words<T>(to, from, bytes, member);
#endif
  // Whole packs may reach past the row, but at the operand's ends they would reach past that too.
  const int first = member * kPackBytes;
  const bool ragged_start = reinterpret_cast<uintptr_t>(from + first) < operand.first_safe;
  const auto safe_bytes =
      static_cast<int64_t>(operand.last_safe + 1 - reinterpret_cast<uintptr_t>(from));
  const int end = operand.route == Route::repeated || safe_bytes < 0
                      ? 0
                      : static_cast<int>(::min(safe_bytes, int64_t{bytes}));
  int at = ragged_start ? first + step : first;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if (operand.route == Route::aligned) {
#pragma unroll 1
    for (; at < end; at += step) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                       static_cast<uint32_t>(__cvta_generic_to_shared(to + at))),
                   "l"(from + at)
                   : "memory");
    }
  }
#endif
#pragma unroll 1
  while (at < end) {
    const int last = at + ::min((end - 1 - at) & -step, (kBatch - 1) * step);
    Window<T, kPackBytes / kSize> windows[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      windows[i].load(from + ::min(at + i * step, last), kPackBytes / kSize);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (at + i * step <= last) windows[i].get().store(to + at + i * step);
    }
    at = last + step;
  }
#pragma unroll 1
  for (int left = ragged_start ? first : at; left < bytes; left = ::max(left + step, at)) {
    const char* address = from + (operand.route == Route::repeated ? 0 : left);
    load_singly<T>(operand, address, (bytes - left) / kSize).store(to + left);
  }
}

__device__ HL_INLINE void finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

/// Starts moving a run of bytes, less its ragged ends, into the L2 cache.
__device__ HL_INLINE void prefetch_run([[maybe_unused]] const char* first,
                                       [[maybe_unused]] int bytes) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  const int head = -static_cast<int>(reinterpret_cast<uintptr_t>(first)) & (kPackBytes - 1);
  bytes = (bytes - head) & -kPackBytes;
  if (bytes > 0) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first + head), "r"(bytes));
  }
#endif
}

/// Makes a pack's lanes from `count` on repeat the first, so that a functor sees only values that
/// the caller gave it.
template <class T>
__device__ HL_INLINE FullPack<T> without_strays(FullPack<T> pack, int count) {
  const int bytes = count * static_cast<int>(sizeof(T));
  const uint32_t first = is_16_bit_v<T> ? __byte_perm(pack.words[0], 0, 0x1010) : pack.words[0];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (is_16_bit_v<T> && bytes == 4 * i + 2)
      pack.words[i] = __byte_perm(pack.words[i], first, 0x5410);
    if (i > 0 && bytes <= 4 * i) pack.words[i] = sizeof(T) == 8 ? pack.words[i % 2] : first;
  }
  return pack;
}

/// Stores `count` elements at any address.
template <class T>
__device__ HL_INLINE void store_unaligned(const FullPack<T>& pack, char* address, int count) {
  constexpr int kWidth = kPackBytes / sizeof(T);
  const auto lanes = detail::bit_cast<Values<T, kWidth>>(pack);
  auto* elements = reinterpret_cast<T*>(address);
  if (!is_16_bit_v<T> || count < kWidth) {
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      if (lane < count) elements[lane] = lanes.at[lane];
    }
    return;
  }
  const int odd = static_cast<int>(reinterpret_cast<uintptr_t>(address) & 2);
  auto* words = reinterpret_cast<uint32_t*>(address + odd);
#pragma unroll
  for (int i = 0; i < 3; ++i) words[i] = __funnelshift_r(pack.words[i], pack.words[i + 1], odd * 8);
  if (odd == 0) words[3] = pack.words[3];
  if (odd != 0) elements[0] = lanes.at[0];
  if (odd != 0) elements[kWidth - 1] = lanes.at[kWidth - 1];
}

/// The address of an element; a broadcast column has only one.
template <class T>
__device__ HL_INLINE char* address_of(const RowMapOperand& operand, uint32_t row, uint32_t col) {
  return const_cast<char*>(operand.data) + row * operand.row_step +
         uint64_t{operand.route == Route::repeated ? 0 : col} * sizeof(T);
}

/// For an operand with one value a row, of type T or, if that has 16 bits, float.
template <class T>
__device__ HL_INLINE compute_t<T> load_row_value(const RowMapOperand& operand, uint32_t row) {
  const char* address = operand.data + row * operand.row_step;
  if (is_16_bit_v<T> && operand.element_size == sizeof(T))
    return *reinterpret_cast<const T*>(address);
  return *reinterpret_cast<const compute_t<T>*>(address);
}

template <class T>
__device__ HL_INLINE void store_row_value(const RowMapOperand& operand, uint32_t row,
                                          compute_t<T> value) {
  char* address = const_cast<char*>(operand.data) + row * operand.row_step;
  if (is_16_bit_v<T> && operand.element_size == sizeof(T)) {
    *reinterpret_cast<T*>(address) = value;
  } else {
    *reinterpret_cast<compute_t<T>*>(address) = value;
  }
}

__device__ HL_INLINE void check_label(const RowMapShape& shape, int label, uint32_t row) {
  if (!detail::is_bad_label(label, shape.cols, shape.ignored_label)) return;
  detail::FaultSink{shape.fault, shape.label_fault}.report(label, row);
}

/// Consecutive elements of an output, which a team of threads gathers in shared memory.
template <class T>
struct StagedRun {
  char* first;
  uint32_t staged;  // As far into a pack of shared memory.
  uint32_t own;     // Where this thread's row starts there.
  uint32_t first_row;
  int most_rows;
  uint32_t team;
  uint32_t member;

  /// For a thread of `row`, which may be past the last, and a run that starts at `col`.
  __device__ HL_INLINE static StagedRun of(const RowMapShape& shape, const RowMapOperand& operand,
                                           uint32_t row, uint32_t col) {
    const int log_team = operand.route == Route::staged_warp ? 5 : shape.log_team;
    const uint32_t most_rows = 1U << (log_team - shape.log_team);
    const uint32_t team = 1U << log_team;
    const uint32_t first_row = row & -most_rows;
    char* first = address_of<T>(operand, first_row, col);
    const uint32_t staged = operand.shared + (threadIdx.x >> log_team) * operand.pitch +
                            static_cast<uint32_t>(reinterpret_cast<uintptr_t>(first)) % kPackBytes;
    return {first,
            staged,
            staged + (row - first_row) * shape.cols * static_cast<uint32_t>(sizeof(T)),
            first_row,
            static_cast<int>(most_rows),
            team,
            threadIdx.x & (team - 1)};
  }

  /// Called by a warp whose rows each have `row_bytes` in their runs.
  __device__ HL_INLINE void copy_out(const RowMapShape& shape, int row_bytes) const {
    const int rows = ::min(static_cast<int>(shape.rows - first_row), most_rows);
    const uint32_t bytes = ::max(rows, 0) * row_bytes;
    const uint32_t head = ::min(-staged % kPackBytes, bytes);
    const uint32_t body = (bytes - head) / kPackBytes * kPackBytes;
    const char* from = shared_memory() + staged;
    __syncwarp();
#pragma unroll 1
    for (uint32_t at = head + member * kPackBytes; at < head + body; at += team * kPackBytes) {
      FullPack<T>::load(from + at).store(first + at);
    }
#pragma unroll 1
    for (uint32_t edge = member * sizeof(T); edge < bytes - body; edge += team * sizeof(T)) {
      const uint32_t at = edge < head ? edge : edge + body;
      *reinterpret_cast<T*>(first + at) = *reinterpret_cast<const T*>(from + at);
    }
    __syncwarp();
  }
};

}  // namespace hl::gpu
