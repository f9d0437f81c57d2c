// Random fills and dropout by cuRAND's Philox, which gives the same words as Random123's. A thread
// draws the values of one or two whole blocks, and stores those that lie in its row.

#include <cuda_runtime.h>
#include <curand_philox4x32_x.h>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/pack.cuh"
#include "hl/ops/device_ops.h"

namespace hl::gpu {
namespace {

struct RandomArgs {
  void* out;
  int64_t ld;
  const void* x;  // What dropout multiplies.
  int64_t x_ld;
  uint64_t seed;
  uint64_t first_position;
  uint64_t row_positions;
  uint32_t rows;
  int cols;
  Divisor threads_a_row;
};

template <class Distribution, class T>
struct Draw {
  static constexpr int kWidth = kPackBytes / sizeof(T);
  static constexpr int kPerBlock = Distribution::template kPerBlock<T>;
  static constexpr int kValues = kWidth > kPerBlock ? kWidth : kPerBlock;
};

/// The Count elements from column `col`, which is at `x`; 0 for those outside the row.
template <int Count, class T>
__device__ HL_INLINE Values<T, Count> load_own(const T* x, int col, int cols) {
  constexpr int kWidth = kPackBytes / sizeof(T);
  if (col >= 0 && col + Count <= cols && reinterpret_cast<uintptr_t>(x) % kPackBytes == 0) {
    using Packs = Values<Pack<T, kWidth>, Count / kWidth>;
    const Packs packs = *reinterpret_cast<const Packs*>(x);
    return detail::bit_cast<Values<T, Count>>(packs);
  }
  Values<T, Count> own{};
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (col + i >= 0 && col + i < cols) own.at[i] = x[i];
  }
  return own;
}

template <class Distribution, class T>
__global__ void __launch_bounds__(kBlockThreads)
    random_kernel(Distribution distribution, const RandomArgs args) {
  constexpr int kWidth = Draw<Distribution, T>::kWidth;
  constexpr int kPerBlock = Draw<Distribution, T>::kPerBlock;
  constexpr int kValues = Draw<Distribution, T>::kValues;
  const uint32_t thread = blockIdx.x * kBlockThreads + threadIdx.x;
  const uint32_t row = args.threads_a_row.divide(thread);
  if (row >= args.rows) return;
  const uint64_t row_start = args.first_position + row * args.row_positions;
  const auto col = static_cast<int>((thread - row * args.threads_a_row.value) * kValues) -
                   static_cast<int>(row_start % kValues);
  const uint64_t first_block = (row_start + col) / kPerBlock;

  // The loads are in flight while the thread draws.
  constexpr bool kMultiplies = detail::kMultiplies<Distribution>;
  [[maybe_unused]] Values<T, kValues> x;
  if constexpr (kMultiplies) {
    wait_for_previous_kernel();
    x = load_own<kValues>(static_cast<const T*>(args.x) + row * args.x_ld + col, col, args.cols);
  }

  compute_t<T> values[kValues];
#pragma unroll
  for (int i = 0; i < kValues / kPerBlock; ++i) {
    const auto halves = detail::bit_cast<uint2>(first_block + i);
    const uint4 words =
        curand_Philox4x32_10({halves.x, halves.y, 0, 0}, detail::bit_cast<uint2>(args.seed));
    distribution.template draw<T>({{words.x, words.y, words.z, words.w}}, values + i * kPerBlock);
  }

  if constexpr (kMultiplies) {
#pragma unroll
    for (int i = 0; i < kValues; ++i) values[i] *= x.at[i];
  } else {
    wait_for_previous_kernel();
  }
  T* out = static_cast<T*>(args.out) + row * args.ld + col;
  if (col >= 0 && col + kValues <= args.cols &&
      reinterpret_cast<uintptr_t>(out) % kPackBytes == 0) {
    const auto packs =
        detail::bit_cast<Values<Values<compute_t<T>, kWidth>, kValues / kWidth>>(values);
#pragma unroll
    for (int i = 0; i < kValues / kWidth; ++i) {
      Pack<T, kWidth>::narrow(packs.at[i]).store(reinterpret_cast<char*>(out + i * kWidth));
    }
  } else {
#pragma unroll
    for (int i = 0; i < kValues; ++i) {
      if (col + i >= 0 && col + i < args.cols) out[i] = values[i];
    }
  }
}

}  // namespace

void run(hl_context& /*context*/, const detail::RandomFill& fill) {
  const detail::ApplyLayout& layout = fill.out;
  const detail::ApplyOperand& x = layout.operands[layout.count - 1];
  fill.visit([&](auto element, auto distribution) {
    using Distribution = decltype(distribution);
    constexpr int kValues = Draw<Distribution, decltype(element)>::kValues;
    for (Piece piece = next_piece(layout, {}); piece.rows > 0; piece = next_piece(layout, piece)) {
      // A row may start anywhere in a thread's values.
      const int64_t threads_a_row = detail::ceil_div(piece.cols + kValues - 1, kValues);
      RandomArgs args{layout.operands[0].at(piece.row, piece.col),
                      layout.operands[0].row_step,
                      x.at(piece.row, piece.col),
                      x.row_step,
                      fill.stream.seed,
                      fill.stream.offset + piece.row * layout.cols + piece.col,
                      static_cast<uint64_t>(layout.cols),
                      narrow(piece.rows),
                      static_cast<int>(piece.cols),
                      Divisor::of(narrow(threads_a_row))};
      const uint32_t blocks = narrow(detail::ceil_div(piece.rows * threads_a_row, kBlockThreads));
      launch(layout.function, random_kernel<Distribution, decltype(element)>,
             {blocks, 1, kBlockThreads}, distribution, args);
    }
  });
}

}  // namespace hl::gpu
