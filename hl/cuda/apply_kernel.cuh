// The element-wise kernel. A thread loads a pack of each operand into registers, runs the functor
// on each lane, and stores the outputs.
#pragma once

#include "hl/core/role.h"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/pack.cuh"
#include "hl/cuda/tuning.h"

namespace hl::gpu {

/// Elements in a pack: as many as fit of the widest type.
template <class... T>
inline constexpr int kApplyWidth = ((sizeof(T) == 8) || ...)   ? kPackBytes / 8
                                   : ((sizeof(T) == 4) || ...) ? kPackBytes / 4
                                                               : kPackBytes / 2;

/// `count` elements in row-major order from (row, col).
struct Span {
  uint32_t row;
  uint32_t col;
  int count;
};

template <int Width, bool Aligned>
__device__ HL_INLINE Span span_of(const ApplyShape& shape, uint32_t pack) {
  if (pack >= shape.packs) return {0, 0, 0};
  if constexpr (Aligned) {
    const uint32_t row = shape.divisor.divide(pack * Width);
    return {row, pack * Width - row * shape.cols, Width};
  } else {
    const uint32_t row = shape.by_row ? shape.divisor.divide(pack) : 0;
    const uint32_t slot = pack - row * shape.divisor.value;
    const auto start = static_cast<int>(slot * Width - (shape.lead + row * shape.lead_step) % Width);
    const auto limit = static_cast<int>(shape.by_row ? shape.cols : shape.elements);
    const int first = start > 0 ? start : 0;
    const int count = (start + Width < limit ? start + Width : limit) - first;
    const uint32_t rows_on = shape.by_row ? 0 : shape.divisor.divide(first);
    return {row + rows_on, first - rows_on * shape.cols, count};
  }
}

/// One operand's part of a span.
template <int Index, class T, int Width, bool Aligned>
class OperandPack {
 public:
  using Lanes = Values<compute_t<T>, Width>;
  Lanes values;

  __device__ HL_INLINE void fetch(const ApplySource& source, const ApplyShape& shape, Span span) {
    char* address = address_of(source, span);
    if constexpr (Aligned) {
      window_.fetch(source, address, Width);
    } else if (source.col_step == 0 && span.col + Width <= shape.cols) {
      window_.fetch_each([&](int /*lane*/) { return address; });
    } else if (!consecutive(source, shape, span) ||
               !window_.try_fetch_wide(source, address, Width)) {
      window_.fetch_each(Walk{source, shape, span, address});
    }
  }

  __device__ HL_INLINE void unpack() { values = window_.get().widen(); }

  template <detail::Role kRole>
  __device__ HL_INLINE void finish(const ApplySource& source, const ApplyShape& shape, Span span) {
    if constexpr (kRole == detail::Role::input) return;
    if (kRole == detail::Role::maybe_output && !changed()) return;
    if (Aligned || source.guard == 0) {
      store(source, shape, span);
      return;
    }
    // Fetching again leaves the first fetch dead, for an output that the functor does not read.
    if constexpr (kRole == detail::Role::output && !Aligned) {
      window_.fetch_each(Walk{source, shape, span, address_of(source, span)});
    }
    if (changed()) *shape.fault = source.guard;
  }

 private:
  // The addresses of a span's elements. Lanes past its end repeat the last, so the functor sees
  // only values that the caller gave it.
  struct Walk {
    const ApplySource& source;
    const ApplyShape& shape;
    Span span;
    char* address;

    __device__ HL_INLINE char* operator()(int lane) {
      if (lane > 0 && lane < span.count) {
        const bool wraps = ++span.col == shape.cols;
        address += wraps ? source.row_step - int64_t{shape.cols - 1} * source.col_step
                         : source.col_step;
        if (wraps) span.col = 0;
      }
      return address;
    }
  };

  __device__ HL_INLINE static char* address_of(const ApplySource& source, Span span) {
    return source.data + span.row * source.row_step +
           uint64_t{span.col} * static_cast<uint32_t>(Aligned ? sizeof(T) : source.col_step);
  }

  __device__ HL_INLINE static bool consecutive(const ApplySource& source, const ApplyShape& shape,
                                               Span span) {
    return span.count == Width && (source.packed || span.col + Width <= shape.cols);
  }

  __device__ HL_INLINE bool changed() const {
    using Bits = Values<uint32_t, sizeof(Lanes) / 4>;
    const auto before = detail::bit_cast<Bits>(window_.get().widen());
    const auto after = detail::bit_cast<Bits>(values);
    uint32_t difference = 0;
#pragma unroll
    for (unsigned i = 0; i < sizeof(Lanes) / 4; ++i) difference |= before.at[i] ^ after.at[i];
    return difference != 0;
  }

  __device__ HL_INLINE void store(const ApplySource& source, const ApplyShape& shape, Span span) {
    const auto pack = Pack<T, Width>::narrow(values);
    char* address = address_of(source, span);
    if (Aligned || (consecutive(source, shape, span) &&
                    reinterpret_cast<uintptr_t>(address) % sizeof(pack) == 0)) {
      pack.store(address);
      return;
    }
    const auto elements = detail::bit_cast<Values<T, Width>>(pack);
    Walk walk{source, shape, span, address};
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      if (i < span.count) *reinterpret_cast<T*>(walk(i)) = elements.at[i];
    }
  }

  Window<T, Width, Aligned> window_;
};

template <bool Aligned, class Indices, class... T>
struct OperandPacks;

template <bool Aligned, int... I, class... T>
struct OperandPacks<Aligned, stl::integer_sequence<int, I...>, T...>
    : OperandPack<I, T, kApplyWidth<T...>, Aligned>... {
  static constexpr int kWidth = kApplyWidth<T...>;
  template <int Index, class U>
  using Operand = OperandPack<Index, U, kWidth, Aligned>;
  using Args = ApplyArgs<sizeof...(T)>;

  Span span;

  __device__ HL_INLINE void fetch(const Args& args, uint32_t pack) {
    span = span_of<kWidth, Aligned>(args.shape, pack);
    if (span.count > 0) (this->Operand<I, T>::fetch(args.sources[I], args.shape, span), ...);
  }

  template <class Op>
  __device__ HL_INLINE void run(Op& op, const Args& args) {
    if (span.count <= 0) return;
    (this->Operand<I, T>::unpack(), ...);
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) op(this->Operand<I, T>::values.at[lane]...);
    (static_cast<Operand<I, T>*>(this)->template finish<detail::Roles<Op, T...>::of(I)>(
         args.sources[I], args.shape, span),
     ...);
  }
};

template <bool Aligned, class Op, class... T>
__global__ void __launch_bounds__(kBlockThreads)
    apply_kernel(Op op, const ApplyArgs<sizeof...(T)> args) {
  constexpr int kPacks = Aligned ? tuning::kAlignedApplyPacks : tuning::kGeneralApplyPacks;
  OperandPacks<Aligned, stl::make_integer_sequence<int, sizeof...(T)>, T...> packs[kPacks];
  const uint32_t first = blockIdx.x * blockDim.x * kPacks + threadIdx.x;
  wait_for_previous_kernel();
#pragma unroll
  for (int i = 0; i < kPacks; ++i) packs[i].fetch(args, first + i * blockDim.x);
#pragma unroll
  for (int i = 0; i < kPacks; ++i) packs[i].run(op, args);
}

}  // namespace hl::gpu
