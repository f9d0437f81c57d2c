// The element-wise kernel. A thread loads a pack of each operand into registers, runs the functor
// on each lane, and stores the outputs.
#pragma once

#include "hl/core/role.h"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/pack.cuh"

namespace hl::gpu {

/// Elements in a pack: as many as fit of the widest type.
template <class... T>
inline constexpr int kApplyWidth = ((sizeof(T) == 8) || ...)   ? kPackBytes / 8
                                   : ((sizeof(T) == 4) || ...) ? kPackBytes / 4
                                                               : kPackBytes / 2;

/// `count` elements in row-major order from (row, col).
template <int Width, bool Aligned>
struct Span {
  uint32_t row;
  uint32_t col;
  int count;

  /// The count is 0 or less for a pack that lies past the end of its row.
  __device__ HL_INLINE static Span of(const ApplyShape& shape, uint32_t pack) {
    if constexpr (Aligned) {
      const uint32_t row = shape.divisor.divide(pack * Width);
      return {row, pack * Width - row * shape.cols, Width};
    } else {
      const uint32_t row = shape.by_row ? shape.divisor.divide(pack) : 0;
      const uint32_t slot = pack - row * shape.divisor.value;
      const auto start = static_cast<int>(slot * Width - (shape.lead + row * shape.lead_step) % Width);
      const int first = ::max(start, 0);
      const int end = ::min(start + Width, static_cast<int>(shape.by_row ? shape.cols : shape.elements));
      const uint32_t rows_on = shape.by_row ? 0 : shape.divisor.divide(first);
      return {row + rows_on, first - rows_on * shape.cols, end - first};
    }
  }

  /// Whether aligned packs around the span lie within its row, in every operand.
  __device__ HL_INLINE bool interior(const ApplyShape& shape) const {
    return col >= Width && col + 2 * Width <= shape.cols;
  }

};

/// Where a span's lanes lie. Spare lanes repeat the last, so that no access needs a branch and the
/// functor sees only values that the caller gave it.
template <int Width>
struct LanePositions {
  int steps[Width];
  int row_ends[Width];

  template <class AnySpan>
  __device__ HL_INLINE LanePositions(const ApplyShape& shape, const AnySpan& span) {
    const int phase = ::max(static_cast<int>(shape.wrap_period + span.col - shape.cols), 0);
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      steps[lane] = lane == 0 ? 0 : ::min(lane, span.count - 1);
      row_ends[lane] = lane == 0 ? 0 : static_cast<int>((phase + steps[lane]) * shape.wrap_rate >> 16);
    }
  }

  /// In elements from the first lane.
  __device__ HL_INLINE int offset(const ApplySource& source, int lane) const {
    return steps[lane] * source.col_step + row_ends[lane] * source.wrap;
  }
};

/// One operand's part of a span. It is loaded through a window or lane by lane; either way the
/// start_ function does not wait, and the finish_ function does.
template <int Index, class T, int Width, bool Aligned>
class OperandPack {
 public:
  using Lanes = Values<compute_t<T>, Width>;
  Lanes values;

  struct At {
    const ApplySource& source;
    const ApplyShape& shape;
    Span<Width, Aligned> span;

    __device__ HL_INLINE bool broadcast() const { return !Aligned && source.col_step == 0; }
    __device__ HL_INLINE bool whole() const { return Aligned || (source.in_phase && span.count == Width); }

    __device__ HL_INLINE char* first() const {
      // The planner keeps an aligned kernel's offsets within 32 bits.
      if (Aligned) return source.data + (span.row * static_cast<uint32_t>(source.row_step) + span.col) * sizeof(T);
      return source.data + (span.row * source.row_step + span.col * source.col_step) * sizeof(T);
    }

    __device__ HL_INLINE T* lane(const LanePositions<Width>& positions, int index) const {
      return reinterpret_cast<T*>(first()) + positions.offset(source, index);
    }
  };

  __device__ HL_INLINE void start_window(At at) {
    if (at.broadcast()) {
      lanes_.at[0] = load_lane(reinterpret_cast<T*>(at.first()));
    } else {
      window_.load(at.first(), Width);
    }
  }

  __device__ HL_INLINE void finish_window(At at) {
    if (at.broadcast()) {
#pragma unroll
      for (auto& value : values.at) value = widen_lane(lanes_.at[0]);
    } else {
      values = window_.get().widen();
    }
    before_ = values;
  }

  __device__ HL_INLINE void start_lanes(At at, const LanePositions<Width>& positions) {
    if (at.whole()) {
      const auto pack = Pack<T, Width>::load(at.first());
      memcpy(&lanes_, &pack, sizeof(pack));
    } else {
#pragma unroll
      for (int i = 0; i < Width; ++i) lanes_.at[i] = load_lane(at.lane(positions, i));
    }
  }

  __device__ HL_INLINE void finish_lanes(At at) {
    if (is_16_bit_v<T> && at.whole()) {
      Pack<T, Width> pack;
      memcpy(&pack, &lanes_, sizeof(pack));
      values = pack.widen();
    } else {
#pragma unroll
      for (int i = 0; i < Width; ++i) values.at[i] = widen_lane(lanes_.at[i]);
    }
    before_ = values;
  }

  template <detail::Role kRole>
  __device__ HL_INLINE void store(At at, bool interior) {
    if constexpr (kRole == detail::Role::input) return;
    if (kRole == detail::Role::maybe_output && same(values, before_)) return;
    if (!Aligned && at.source.guard != 0) return report_change(at);
    const auto pack = Pack<T, Width>::narrow(values);
    if (at.whole() || (interior && reinterpret_cast<uintptr_t>(at.first()) % sizeof(pack) == 0)) {
      return pack.store(at.first());
    }
    const auto elements = detail::bit_cast<Values<T, Width>>(pack);
    const LanePositions<Width> positions(at.shape, at.span);
#pragma unroll
    for (int i = 0; i < Width; ++i) *at.lane(positions, i) = elements.at[i];
  }

 private:
  // A 16-bit element takes a register of its own: packing two would wait for them.
  using Lane = stl::conditional_t<is_16_bit_v<T>, uint32_t, T>;

  __device__ HL_INLINE static Lane load_lane(const T* address) {
    return *reinterpret_cast<const stl::conditional_t<is_16_bit_v<T>, uint16_t, T>*>(address);
  }

  __device__ HL_INLINE static compute_t<T> widen_lane(Lane lane) {
    if constexpr (is_16_bit_v<T>) {
      // Keeps the compiler from moving the conversion, and so the wait, up beside the load.
      asm("" : "+r"(lane));
      return Pack<T, 2>{{lane}}.widen().at[0];
    } else {
      return lane;
    }
  }

  __device__ HL_INLINE static bool same(const Lanes& a, const Lanes& b) {
    using Bits = Values<uint32_t, sizeof(Lanes) / 4>;
    uint32_t difference = 0;
#pragma unroll
    for (unsigned i = 0; i < sizeof(Lanes) / 4; ++i) {
      difference |= detail::bit_cast<Bits>(a).at[i] ^ detail::bit_cast<Bits>(b).at[i];
    }
    return difference == 0;
  }

  // Loading again leaves the first load dead, for an output that the functor does not read.
  __device__ HL_INLINE void report_change(At at) const {
    OperandPack stored;
    stored.start_lanes(at, {at.shape, at.span});
    stored.finish_lanes(at);
    if (!same(values, stored.values)) *at.shape.fault = at.source.guard;
  }

  Window<T, Width, Aligned> window_;
  Values<Lane, Width> lanes_;
  Lanes before_;
};

template <class Op, bool Aligned, class Indices, class... T>
struct OperandPacks;

template <class Op, bool Aligned, int... I, class... T>
struct OperandPacks<Op, Aligned, stl::integer_sequence<int, I...>, T...>
    : OperandPack<I, T, kApplyWidth<T...>, Aligned>... {
  static constexpr int kWidth = kApplyWidth<T...>;
  using Roles = detail::Roles<Op, T...>;
  template <int Index, class U>
  using Operand = OperandPack<Index, U, kWidth, Aligned>;

  __device__ HL_INLINE void run(Op& op, const ApplyArgs<sizeof...(T)>& args, uint32_t pack, Span<kWidth, Aligned> span, bool interior) {
    const ApplyShape& shape = args.shape;
    if (pack < shape.first_wave_packs) (prefetch_input<I, T>({args.sources[I], shape, span}, false), ...);
    wait_for_previous_kernel();
    if (!Aligned && pack < shape.leading_packs) (prefetch_input<I, T>({args.sources[I], shape, span}, true), ...);
    if (interior) {
      (operand<I, T>().start_window({args.sources[I], shape, span}), ...);
      (operand<I, T>().finish_window({args.sources[I], shape, span}), ...);
    } else {
      const LanePositions<kWidth> positions(shape, span);
      (operand<I, T>().start_lanes({args.sources[I], shape, span}, positions), ...);
      (operand<I, T>().finish_lanes({args.sources[I], shape, span}), ...);
    }
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) op(operand<I, T>().values.at[lane]...);
    (operand<I, T>().template store<Roles::of(I)>({args.sources[I], shape, span}, interior), ...);
  }

 private:
  template <int Index, class U>
  __device__ HL_INLINE static void prefetch_input(typename Operand<Index, U>::At at, bool ahead) {
    if (Roles::of(Index) != detail::Role::output && at.source.lookahead != 0) {
      prefetch(at.first() + (ahead ? at.source.lookahead : 0));
    }
  }

  template <int Index, class U>
  __device__ HL_INLINE Operand<Index, U>& operand() {
    return *this;
  }
};

template <bool Aligned, class Op, class... T>
__global__ void __launch_bounds__(kBlockThreads)
    apply_kernel(Op op, const ApplyArgs<sizeof...(T)> args) {
  const uint32_t pack = (blockIdx.x * gridDim.y + blockIdx.y) * blockDim.x + threadIdx.x;
  const auto span = Span<kApplyWidth<T...>, Aligned>::of(args.shape, pack);
  const bool idle = pack >= args.shape.packs || span.count <= 0;
  // A warp that loaded both ways would wait for memory twice.
  const bool interior = Aligned || __all_sync(~0U, idle || span.interior(args.shape)) != 0;
  if (idle) return;
  OperandPacks<Op, Aligned, stl::make_integer_sequence<int, sizeof...(T)>, T...> packs;
  packs.run(op, args, pack, span, interior);
}

}  // namespace hl::gpu
