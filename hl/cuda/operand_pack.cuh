// Which elements a thread of the element-wise kernel owns, and how it loads and stores them.
#pragma once

#include "hl/core/role.h"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/pack.cuh"

namespace hl::gpu {

/// `count` elements in row-major order from (row, col).
template <int Width, Tiling kTiling>
struct Span {
  uint32_t row;
  uint32_t col;
  int count;

  /// The count is 0 or less for a pack that lies past the end of its row.
  __device__ HL_INLINE static Span of(const ApplyShape& shape, uint32_t pack) {
    if constexpr (kTiling == Tiling::by_row) {
      const uint32_t row = shape.divisor.divide(pack);
      const uint32_t slot = pack - row * shape.divisor.value;
      return clipped(row, slot * Width - (shape.lead + row * shape.lead_step) % Width, shape.cols);
    } else {
      const Span flat = kTiling == Tiling::aligned
                            ? Span{0, pack * Width, Width}
                            : clipped(0, pack * Width - shape.lead, shape.elements);
      const uint32_t row = shape.divisor.divide(flat.col);
      return {row, flat.col - row * shape.cols, flat.count};
    }
  }

  /// Whether the aligned packs around the span lie within its row, in every operand.
  __device__ HL_INLINE bool interior(const ApplyShape& shape) const {
    return col >= Width && col + 2 * Width <= shape.cols;
  }

 private:
  __device__ HL_INLINE static Span clipped(uint32_t row, uint32_t start, uint32_t limit) {
    const int first = ::max(static_cast<int>(start), 0);
    return {row, static_cast<uint32_t>(first),
            static_cast<int>(::min(start + Width, limit)) - first};
  }
};

/// Where a span's lanes lie. Spare lanes repeat the last, so that no load needs a branch and the
/// functor sees only values that the caller gave it. A Plain span has no spare lane and no
/// broadcast column, which halves the arithmetic.
template <int Width, bool Plain = false>
class LanePositions {
 public:
  template <Tiling kTiling>
  __device__ HL_INLINE LanePositions(const ApplyShape& shape, const Span<Width, kTiling>& span) {
    const int phase = ::max(static_cast<int>(shape.wrap_period + span.col - shape.cols), 0);
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      steps_[lane] = Plain || lane == 0 ? lane : ::min(lane, span.count - 1);
      row_ends_[lane] = kTiling != Tiling::flat || lane == 0
                            ? 0
                            : static_cast<int>((phase + steps_[lane]) * shape.wrap_rate >> 16);
    }
  }

  template <class T>
  __device__ HL_INLINE T* address(const ApplySource& source, char* first, int lane) const {
    if (Plain) return reinterpret_cast<T*>(first + int64_t{row_ends_[lane]} * source.wrap) + lane;
    return reinterpret_cast<T*>(first +
                                (steps_[lane] * source.col_step + row_ends_[lane] * source.wrap));
  }

 private:
  int steps_[Width];
  int row_ends_[Width];
};

/// One operand's part of a span. It is loaded through a window or lane by lane; either way the
/// start_ function does not wait, and the finish_ function does.
template <int Index, class T, int Width, Tiling kTiling>
class OperandPack {
 public:
  using Lanes = Values<compute_t<T>, Width>;
  Lanes values;

  __device__ HL_INLINE OperandPack(const ApplySource& source, Span<Width, kTiling> span)
      : source_(source),
        whole_(kAligned || (source.in_phase && span.count == Width)),
        first_(source.data + offset_of(source, span)) {}

  __device__ HL_INLINE void prefetch_pack(bool ahead) const {
    if (source_.lookahead != 0) prefetch(first_ + (ahead ? source_.lookahead : 0));
  }

  /// A row's end may cover part of a 32-byte sector. Memory completes such a write slowly, unless
  /// the rest of the sector is in the cache.
  __device__ HL_INLINE void prefetch_row_end(const ApplyShape& shape,
                                             Span<Width, kTiling> span) const {
    const auto splits_sector = [](const char* edge) {
      return reinterpret_cast<uintptr_t>(edge) % 32 != 0;
    };
    if ((span.col == 0 && splits_sector(first_)) ||
        (span.col + span.count == shape.cols && splits_sector(first_ + span.count * sizeof(T)))) {
      prefetch(first_);
    }
  }

  __device__ HL_INLINE void start_window() {
    if (broadcast()) {
      lanes_.at[0] = load_lane(reinterpret_cast<T*>(first_));
    } else {
      window_.load(first_, Width);
    }
  }

  __device__ HL_INLINE void finish_window() {
    if (broadcast()) {
#pragma unroll
      for (auto& value : values.at) value = widen_lane(lanes_.at[0]);
    } else {
      values = window_.get().widen();
    }
    before_ = values;
  }

  template <class Positions>
  __device__ HL_INLINE void start_lanes(const Positions& positions) {
    if (whole_) {
      pack_ = Pack<T, Width>::load(first_);
    } else {
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        lanes_.at[i] = load_lane(positions.template address<T>(source_, first_, i));
      }
    }
  }

  __device__ HL_INLINE void finish_lanes() {
    if (whole_) {
      values = pack_.widen();
    } else {
#pragma unroll
      for (int i = 0; i < Width; ++i) values.at[i] = widen_lane(lanes_.at[i]);
    }
    before_ = values;
  }

  template <detail::Role kRole>
  __device__ HL_INLINE void report_change(const ApplyShape& shape,
                                          Span<Width, kTiling> span) const {
    if (kRole == detail::Role::input || kAligned || source_.guard == 0) return;
    // Loading again leaves the first load dead, for an output that the functor does not read.
    OperandPack stored(source_, span);
    stored.whole_ = false;
    stored.start_lanes(LanePositions<Width>(shape, span));
    stored.finish_lanes();
    if (!same(values, stored.values)) *shape.fault = source_.guard;
  }

  template <detail::Role kRole>
  __device__ HL_INLINE void store(const ApplyShape& shape, Span<Width, kTiling> span) {
    if constexpr (kRole == detail::Role::input) return;
    if (kRole == detail::Role::maybe_output && same(values, before_)) return;
    if (!kAligned && source_.guard != 0) return;
    const auto pack = Pack<T, Width>::narrow(values);
    if (whole_) return pack.store(first_);
    const auto elements = detail::bit_cast<Values<T, Width>>(pack);
    const LanePositions<Width> positions(shape, span);
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      if (i < span.count) *positions.template address<T>(source_, first_, i) = elements.at[i];
    }
  }

 private:
  static constexpr bool kAligned = kTiling == Tiling::aligned;
  // A 16-bit element takes a register of its own: packing two would wait for them.
  using Lane = stl::conditional_t<is_16_bit_v<T>, uint32_t, T>;

  __device__ HL_INLINE static int64_t offset_of(const ApplySource& source,
                                                Span<Width, kTiling> span) {
    const int64_t along = int64_t{static_cast<int>(span.col)} *
                          (kAligned ? static_cast<int>(sizeof(T)) : source.col_step);
    if constexpr (kTiling == Tiling::by_row) return span.row * source.row_step + along;
    return int64_t{static_cast<int>(span.row)} * static_cast<int>(source.row_step) + along;
  }

  __device__ HL_INLINE bool broadcast() const { return !kAligned && source_.col_step == 0; }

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

  const ApplySource& source_;
  bool whole_;  // The span is one aligned pack.
  char* first_;
  Window<T, Width, kAligned> window_;
  Pack<T, Width> pack_;
  Values<Lane, Width> lanes_;
  Lanes before_;
};

}  // namespace hl::gpu
