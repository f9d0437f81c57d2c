// The element-wise kernel. A thread loads a pack of each operand into registers, runs the functor
// on each lane, and stores the outputs.
#pragma once

#include "hl/cuda/operand_pack.cuh"
#include "hl/cuda/user_code.cuh"

namespace hl::gpu {

/// Elements in a pack: as many as fit of the widest type.
template <class... T>
inline constexpr int kApplyWidth = ((sizeof(T) == 8) || ...)   ? kPackBytes / 8
                                   : ((sizeof(T) == 4) || ...) ? kPackBytes / 4
                                                               : kPackBytes / 2;

/// Wider types have arithmetic to spare, but not the registers that a third way to load costs.
template <Tiling kTiling, int Width>
inline constexpr bool kHasPlainWay = kTiling == Tiling::flat && Width == kPackBytes / 2;

/// How a warp loads. Were its threads to differ, it would wait for memory once for each way.
enum class Access { windows, plain_lanes, any_lanes };

template <class Op, Tiling kTiling, class Indices, class... T>
class OperandPacks;

template <class Op, Tiling kTiling, int... I, class... T>
class OperandPacks<Op, kTiling, stl::integer_sequence<int, I...>, T...>
    : OperandPack<I, T, kApplyWidth<T...>, kTiling>... {
 public:
  static constexpr int kWidth = kApplyWidth<T...>;

  __device__ HL_INLINE OperandPacks(const ApplyArgs<sizeof...(T)>& args, Span<kWidth, kTiling> span)
      : OperandPack<I, T, kWidth, kTiling>(args.sources[I], span)...,
        shape_(args.shape),
        span_(span) {}

  /// This thread's inputs, or those of one that starts a wave of threads later.
  __device__ HL_INLINE void prefetch_inputs(bool ahead) {
    ((Roles::of(I) != detail::Role::output ? operand<I, T>().prefetch_pack(ahead) : void()), ...);
  }

  __device__ HL_INLINE void load(Access access) {
    if constexpr (kTiling == Tiling::by_row) {
      ((Roles::of(I) == detail::Role::output ? operand<I, T>().prefetch_row_end(shape_, span_)
                                             : void()),
       ...);
    }
    if (access == Access::windows) {
      (operand<I, T>().start_window(), ...);
      (operand<I, T>().finish_window(), ...);
    } else if (kHasPlainWay<kTiling, kWidth> && access == Access::plain_lanes) {
      load_lanes(LanePositions<kWidth, true>(shape_, span_));
    } else {
      load_lanes(LanePositions<kWidth>(shape_, span_));
    }
  }

  /// Runs the functor on each lane.
  template <class Chosen>
  __device__ HL_INLINE void operator()(Chosen& op) {
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      call_lane<(is_16_bit_v<T> && ...)>(op, lane, operand<I, T>().values.at[lane]...);
    }
  }

  /// Operands may be one matrix, so all are compared before any is stored.
  __device__ HL_INLINE void store() {
    (operand<I, T>().template report_change<Roles::of(I)>(shape_, span_), ...);
    (operand<I, T>().template store<Roles::of(I)>(shape_, span_), ...);
  }

 private:
  using Roles = detail::Roles<Op, T...>;

  template <int Index, class U>
  __device__ HL_INLINE OperandPack<Index, U, kWidth, kTiling>& operand() {
    return *this;
  }

  template <class Positions>
  __device__ HL_INLINE void load_lanes(const Positions& positions) {
    (operand<I, T>().start_lanes(positions), ...);
    (operand<I, T>().finish_lanes(), ...);
  }

  const ApplyShape& shape_;
  Span<kWidth, kTiling> span_;
};

template <Tiling kTiling, class Op, class... T>
__global__ void __launch_bounds__(sizeof...(T) == 1 ? kFillThreads : kBlockThreads)
    apply_kernel(Op op, const ApplyArgs<sizeof...(T)> args) {
  constexpr int kWidth = kApplyWidth<T...>;
  const ApplyShape& shape = args.shape;
  const uint32_t pack = (blockIdx.x * gridDim.y + blockIdx.y) * blockDim.x + threadIdx.x;
  const auto span = Span<kWidth, kTiling>::of(shape, pack);
  const bool idle = pack >= shape.packs || span.count <= 0;
  Access access = Access::windows;
  if (kTiling != Tiling::aligned && __any_sync(~0U, !idle && !span.interior(shape)) != 0) {
    const bool plain = kHasPlainWay<kTiling, kWidth> &&
                       __any_sync(~0U, !idle && span.count < kWidth) == 0 &&
                       !shape.broadcasts_column;
    access = plain ? Access::plain_lanes : Access::any_lanes;
  }
  if (idle) return;

  OperandPacks<Op, kTiling, stl::make_integer_sequence<int, sizeof...(T)>, T...> packs(args, span);
  const bool ahead = kTiling != Tiling::aligned && pack >= shape.first_wave_packs;
  if (pack < shape.prefetching_packs) packs.prefetch_inputs(ahead);
  wait_for_previous_kernel();
  packs.load(access);
  detail::with_chosen(op, packs);
  packs.store();
}

}  // namespace hl::gpu
