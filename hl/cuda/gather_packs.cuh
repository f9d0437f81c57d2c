// Gathers rows that do not start on packs into a packed matrix. The output's packs run over the
// ends of its rows, so stores stay wide, and each is shifted out of the one or two rows that it
// draws on.
#pragma once

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/pack.cuh"
#include "hl/ops/device_ops.h"

namespace hl::gpu {

struct GatherPackArgs {
  char* out;
  const char* x;
  int64_t row_bytes;  // From one row of x to the next.
  int64_t x_bytes;
  detail::Indices indices;
  Divisor cols;
  int elements;
  int lead;  // The elements between a pack boundary and the output's first.
};

/// One pack of the output. T is any type of the elements' size.
template <class T>
class GatheredPack {
 public:
  static constexpr int kWidth = kPackBytes / sizeof(T);

  __device__ HL_INLINE void load_indices(const GatherPackArgs& args, uint32_t pack) {
    first_ = static_cast<int>(pack) * kWidth - args.lead;
    row_ = args.cols.divide(::min(::max(first_, 0), args.elements - 1));
    col_ = first_ - static_cast<int>(row_ * args.cols.value);
    in_first_row_ = ::min(static_cast<int>(args.cols.value) - col_, kWidth);
    whole_ = first_ >= 0 && first_ + kWidth <= args.elements;
    indices_[0] = args.indices.list[row_];
    indices_[1] = whole_ && in_first_row_ < kWidth ? args.indices.list[row_ + 1] : -1;
  }

  // The second window starts before its row, so that its lanes are where they belong.
  __device__ HL_INLINE void load_elements(const GatherPackArgs& args) {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int64_t offset = indices_[side] * args.row_bytes +
                             (side == 0 ? col_ : -in_first_row_) * static_cast<int>(sizeof(T));
      const bool picks = args.indices.picks(indices_[side]);
      whole_ &= !picks | ((offset >= kPackBytes) & (offset + 2 * kPackBytes <= args.x_bytes));
      windows_[side].load(args.x + offset,
                          whole_ && picks ? (side == 0 ? in_first_row_ : kWidth) : -kWidth);
    }
  }

  __device__ HL_INLINE void store(const GatherPackArgs& args) const {
    if (!whole_) return store_each(args);
    Pack<T, kWidth> pack = windows_[0].get();
    const Pack<T, kWidth> second = windows_[1].get();
#pragma unroll
    for (int i = 0; i < kPackBytes / 4; ++i) {
      const int first_bits = 8 * (in_first_row_ * static_cast<int>(sizeof(T)) - 4 * i);
      const uint32_t from_second = __funnelshift_lc(0, ~0U, ::max(first_bits, 0));
      pack.words[i] = (pack.words[i] & ~from_second) | (second.words[i] & from_second);
    }
    pack.store(args.out + int64_t{first_} * sizeof(T));
    args.indices.check(indices_[0], row_);
    args.indices.check(indices_[1], row_ + 1);
  }

 private:
  // At the ends of the output, and of x.
  __device__ HL_INLINE void store_each(const GatherPackArgs& args) const {
#pragma unroll 1
    for (int at = ::max(first_, 0); at < ::min(first_ + kWidth, args.elements); ++at) {
      const uint32_t row = args.cols.divide(at);
      const int index = args.indices[row];
      reinterpret_cast<T*>(args.out)[at] =
          index < 0 ? T{}
                    : reinterpret_cast<const T*>(
                          args.x + index * args.row_bytes)[at - row * args.cols.value];
    }
  }

  int first_;
  uint32_t row_;
  int col_;
  int in_first_row_;
  bool whole_;
  int indices_[2];
  Window<T, kWidth> windows_[2];
};

inline constexpr int kGatheredPacks = 2;

template <class T>
__global__ void __launch_bounds__(kBlockThreads) gather_packs_kernel(const GatherPackArgs args) {
  GatheredPack<T> packs[kGatheredPacks];
  wait_for_previous_kernel();
#pragma unroll
  for (int i = 0; i < kGatheredPacks; ++i)
    packs[i].load_indices(args, (blockIdx.x * kGatheredPacks + i) * kBlockThreads + threadIdx.x);
#pragma unroll
  for (GatheredPack<T>& pack : packs) pack.load_elements(args);
#pragma unroll
  for (const GatheredPack<T>& pack : packs) pack.store(args);
}

/// False, with nothing done, for a job of another kind.
template <class T>
bool gather_rows_in_packs(const detail::Gather& job) {
  constexpr int kWidth = GatheredPack<T>::kWidth;
  const hl_view& out = job.out;
  const hl_view& x = job.x;
  const int64_t elements = out.rows * out.cols;
  if (out.ld != out.cols || out.cols < kWidth || elements > detail::kMaxLaunchElements)
    return false;
  constexpr int64_t kSize = sizeof(T);
  GatherPackArgs args{
      static_cast<char*>(out.data),
      static_cast<const char*>(x.data),
      x.rows > 1 ? x.ld * kSize : 0,
      x.rows > 0 ? ((x.rows - 1) * x.ld + x.cols) * kSize : 0,
      job.indices,
      Divisor::of(narrow(out.cols)),
      static_cast<int>(elements),
      static_cast<int>(bytes_into_pack(static_cast<char*>(out.data), kPackBytes) / kSize)};
  const int64_t blocks =
      detail::ceil_div(elements + args.lead, kWidth * kGatheredPacks * kBlockThreads);
  launch(job.function, gather_packs_kernel<T>, {narrow(blocks), 1, kBlockThreads}, args);
  return true;
}

}  // namespace hl::gpu
