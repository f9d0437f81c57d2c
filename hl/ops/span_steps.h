// The indexed ops that move rows. A step does one item, such as an output row, with
//
//   template <class Real, class Spans> void run(int64_t item, const Spans& spans) const;
//
// where Real is the type of the arithmetic. spans.each(body) calls body(span) for the caller's
// share of the columns. A span has Span::kWidth lanes, of which span.count are real, for the
// columns from span.col in steps of span.gap. It has load<T>(view, row) and store<T>(view, row,
// values), on a Span::Of<compute_t<T>>. Span::for_each_row(begin, end, load, use) calls use(row,
// load(row)) in order, and may load ahead.
#pragma once

#include "hl/core/element.h"
#include "hl/ops/index_list.h"

namespace hl::detail {

/// Calls body(T{}) for the element type of a view that is computed in Real.
template <class Real, class Body>
HL_HOST_DEVICE HL_INLINE void with_stored_type([[maybe_unused]] const hl_view& view, Body body) {
  if constexpr (stl::is_same_v<Real, float>) {
    if (view.dtype == HL_F16) return body(half{});
    if (view.dtype == HL_BF16) return body(bfloat16{});
  }
  body(Real{});
}

template <class Span, class T>
using values_t = typename Span::template Of<T>;

/// Lane by lane: g++ copies a whole struct in narrow pieces, which stalls the next wide load.
template <class Values>
HL_HOST_DEVICE HL_INLINE void assign(Values& to, const Values& from) {
  for (size_t lane = 0; lane < sizeof(to.at) / sizeof(to.at[0]); ++lane)
    to.at[lane] = from.at[lane];
}

template <class Real, class Span>
HL_HOST_DEVICE HL_INLINE void load_span(values_t<Span, Real>& values, const Span& span,
                                        const hl_view& view, int64_t row) {
  with_stored_type<Real>(
      view, [&](auto stored) { assign(values, span.template load<decltype(stored)>(view, row)); });
}

/// Stores value_at(lane).
template <class Real, class Span, class ValueAt>
HL_HOST_DEVICE HL_INLINE void store_span(const Span& span, const hl_view& view, int64_t row,
                                         ValueAt value_at) {
  values_t<Span, Real> values;
  for (int lane = 0; lane < Span::kWidth; ++lane) values.at[lane] = value_at(lane);
  with_stored_type<Real>(
      view, [&](auto stored) { span.template store<decltype(stored)>(view, row, values); });
}

/// out[item] += alpha * x[indices[item]]
struct GatherAdd {
  hl_view out;
  hl_view x;
  Indices indices;
  double alpha;

  template <class Real, class Spans>
  HL_HOST_DEVICE HL_INLINE void run(int64_t item, const Spans& spans) const {
    const int index = indices[item];
    if (index < 0) return;
    const auto factor = static_cast<Real>(alpha);
    spans.each([&](auto span) {
      values_t<decltype(span), Real> old;
      load_span<Real>(old, span, out, item);
      values_t<decltype(span), Real> added;
      load_span<Real>(added, span, x, index);
      store_span<Real>(span, out, item,
                       [&](int lane) { return old.at[lane] + factor * added.at[lane]; });
    });
  }
};

/// A matrix whose rows are `offsets.size` rows of another side by side.
struct Spliced {
  hl_view wide;
  int64_t part_bytes;
  IntList offsets;

  HL_HOST_DEVICE HL_INLINE hl_view part(int64_t k) const {
    hl_view view = wide;
    view.data = static_cast<char*>(wide.data) + k * part_bytes;
    return view;
  }
};

HL_HOST_DEVICE HL_INLINE int64_t clamped(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : (value > high ? high : value);
}

/// An item is one part of a row of y.
struct Splice {
  Spliced y;
  hl_view x;

  template <class Real, class Spans>
  HL_HOST_DEVICE HL_INLINE void run(int64_t item, const Spans& spans) const {
    const int64_t row = item / y.offsets.size;
    const int64_t k = item - row * y.offsets.size;
    const int64_t source = clamped(row + y.offsets[k], 0, x.rows - 1);
    spans.each([&](auto span) {
      values_t<decltype(span), Real> values;
      load_span<Real>(values, span, x, source);
      store_span<Real>(span, y.part(k), row, [&](int lane) { return values.at[lane]; });
    });
  }
};

/// An item is a row of dx.
struct SpliceBackward {
  hl_view dx;
  Spliced dy;

  template <class Real, class Spans>
  HL_HOST_DEVICE HL_INLINE void run(int64_t item, const Spans& spans) const {
    spans.each([&](auto span) {
      using Span = decltype(span);
      // The edges take many rows. In double, a plain sum of those is as good as a pairwise one.
      values_t<Span, double> sums{};
      for (int k = 0; k < dy.offsets.size; ++k) {
        const int64_t taker = item - dy.offsets[k];
        const int64_t end = item == dx.rows - 1 ? dx.rows : clamped(taker + 1, 0, dx.rows);
        for (int64_t row = item == 0 ? 0 : clamped(taker, 0, dx.rows); row < end; ++row) {
          values_t<decltype(span), Real> values;
          load_span<Real>(values, span, dy.part(k), row);
          for (int lane = 0; lane < Span::kWidth; ++lane) sums.at[lane] += values.at[lane];
        }
      }
      store_span<Real>(span, dx, item, [&](int lane) { return static_cast<Real>(sums.at[lane]); });
    });
  }
};

/// The gradient of a segment's sum, mean or maximum. An item is `rows_an_item` rows of dx, which
/// mostly share one search for their segment.
struct SpreadSegments {
  hl_view dx;
  hl_view dy;
  Ranges segments;
  bool divides;
  hl_view winners;  // For a maximum, the row that each element of dy goes to. Otherwise it is null.
  int64_t rows_an_item;

  template <class Real, class Spans>
  HL_HOST_DEVICE HL_INLINE void run(int64_t item, const Spans& spans) const {
    const int64_t item_end = clamped((item + 1) * rows_an_item, 0, dx.rows);
    int segment = -1;
    for (int64_t begin = item * rows_an_item, end = 0; begin < item_end; begin = end) {
      segment = segments.holds(segment + 1, begin) ? segment + 1 : segments.place_of(begin);
      end = segment >= 0 ? clamped(segments.ends[segment], begin + 1, item_end) : begin + 1;
      spans.each([&](auto span) { spread<Real>(span, segment, begin, end); });
    }
  }

 private:
  template <class Real, class Span>
  HL_HOST_DEVICE HL_INLINE void spread(const Span& span, int segment, int64_t begin,
                                       int64_t end) const {
    values_t<Span, Real> values{};
    values_t<Span, int> winning_rows{};
    if (segment >= 0) {
      load_span<Real>(values, span, dy, segment);
      if (winners.data != nullptr) assign(winning_rows, span.template load<int>(winners, segment));
      if (divides) {
        const Range range = segments[segment];
        for (Real& value : values.at) value /= static_cast<Real>(range.end - range.begin);
      }
    }
    for (int64_t row = begin; row < end; ++row) {
      store_span<Real>(span, dx, row, [&](int lane) {
        const bool gets =
            (winners.data == nullptr) | (winning_rows.at[lane] == static_cast<int>(row));
        return gets ? values.at[lane] : Real{0};
      });
    }
  }
};

}  // namespace hl::detail
