// Column sums on their way out of a block. Each team has its own in shared memory, as one plane of
// packs, or two for a 16-bit type, whose sums are twice as wide as its elements.
#pragma once

#include "hl/cuda/row_map_moves.cuh"

namespace hl::gpu {

template <class T>
class TeamSums {
 public:
  using Sum = compute_t<T>;
  static constexpr int kWidth = kPackBytes / sizeof(T);

  __device__ HL_INLINE TeamSums(const RowMapShape& shape, const RowMapOperand& operand)
      : shape_(shape),
        operand_(operand),
        first_(shared_memory() +
               (operand.shared + (threadIdx.x >> shape.log_team) * operand.pitch)) {}

  // `at` is where the elements lie in the team's span, in bytes.

  __device__ HL_INLINE void set(int at, const Values<Sum, kWidth>& sums) const {
    const auto planes = detail::bit_cast<Values<Sums, kPlanes>>(sums);
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) planes.at[plane].store(place(plane, at));
  }

  __device__ HL_INLINE void add(int at, const Values<Sum, kWidth>& terms) const {
    const auto planes = detail::bit_cast<Values<Sums, kPlanes>>(terms);
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) add_to(place(plane, at), planes.at[plane]);
  }

  __device__ HL_INLINE void add(int at, const Values<Sum, 1>& term) const {
    const int lane = at % kPackBytes / sizeof(T);
    reinterpret_cast<Sum*>(place(lane / kSums, at & -kPackBytes))[lane % kSums] += term.at[0];
  }

  /// Called by the whole block, as it leaves the spans of `bytes` from `col`. Adds up its rows'
  /// sums in pairs, into its row of the operand, which is a matrix of partial sums. `again` if the
  /// block has been there before.
  __device__ HL_INLINE void flush(uint32_t partial_row, uint32_t col, int bytes, bool again) const {
    const int step = kPackBytes << shape_.log_team;
    const int first = static_cast<int>(threadIdx.x * kPackBytes) & (step - 1);
#pragma unroll 1
    for (uint32_t half = blockDim.x / 2; half >> shape_.log_lanes != 0; half /= 2) {
      __syncthreads();
      const uint32_t other = (half >> shape_.log_team) * operand_.pitch;
#pragma unroll 1
      for (int at = first; at < bytes && threadIdx.x < half; at += step) {
#pragma unroll
        for (int plane = 0; plane < kPlanes; ++plane) {
          add_to(place(plane, at), Sums::load(place(plane, at) + other));
        }
      }
    }
    char* partials = address_of<Sum>(operand_, partial_row, col);
#pragma unroll 1
    for (int at = first; at < bytes && threadIdx.x >> shape_.log_lanes == 0; at += step) {
#pragma unroll
      for (int plane = 0; plane < kPlanes; ++plane) {
        char* to = partials + at * kPlanes + plane * kPackBytes;
        const Sums sums = Sums::load(place(plane, at));
        again ? add_to(to, sums) : sums.store(to);
      }
    }
  }

 private:
  using Sums = FullPack<Sum>;
  static constexpr int kSums = kPackBytes / sizeof(Sum);
  static constexpr int kPlanes = kWidth / kSums;

  __device__ HL_INLINE char* place(int plane, int at) const {
    return first_ + plane * shape_.span_cols * sizeof(T) + at;
  }

  __device__ HL_INLINE static void add_to(char* to, const Sums& terms) {
    auto sums = Sums::load(to).widen();
#pragma unroll
    for (int lane = 0; lane < kSums; ++lane) sums.at[lane] += terms.widen().at[lane];
    Sums::narrow(sums).store(to);
  }

  const RowMapShape& shape_;
  const RowMapOperand& operand_;
  char* first_;
};

}  // namespace hl::gpu
