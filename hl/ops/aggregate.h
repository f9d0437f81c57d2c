// The built-in aggregates. docs/aggregates.md says how to write one.
#pragma once

#include "hl/core/math.h"

namespace hl {

/// The result of aggregate::mean_variance.
template <class T>
struct MeanVariance {
  T mean;
  T variance;
};

namespace detail {

// The index of the first extreme value, or of the first NaN; -1 if there are no values.
template <bool Largest>
struct ArgExtreme {
  static constexpr uint32_t kNoIndex = ~0U;

  template <class T>
  struct State {
    T value;
    // As wide as the value, so that a loop over states keeps one lane width. Unsigned, so that
    // "no element yet" comes after every index.
    stl::conditional_t<sizeof(T) == 8, uint64_t, uint32_t> index;
  };

  template <class T>
  HL_HOST_DEVICE State<T> init() const {
    return {Largest ? lowest<T> : highest<T>, kNoIndex};
  }

  template <class T>
  HL_HOST_DEVICE State<T> operator()(State<T> state, T x, int index) const {
    // Indices only grow here, so a tie keeps the old element.
    const bool not_beaten = (Largest ? state.value >= x : state.value <= x) | isnan(state.value);
    const bool keep = not_beaten & (state.index != kNoIndex);
    return {keep ? state.value : x, keep ? state.index : static_cast<uint32_t>(index)};
  }

  template <class T>
  HL_HOST_DEVICE State<T> merge(State<T> a, State<T> b) const {
    // `&` and `|`, unlike `&&` and `||`, leave no branches in the way of the vectoriser.
    const bool a_not_beaten = (Largest ? a.value >= b.value : a.value <= b.value) | isnan(a.value);
    const bool b_not_beaten = (Largest ? b.value >= a.value : b.value <= a.value) | isnan(b.value);
    const bool keep_a = a_not_beaten & ((!b_not_beaten) | (a.index <= b.index));
    return {keep_a ? a.value : b.value, keep_a ? a.index : b.index};
  }

  template <class T>
  HL_HOST_DEVICE int finish(State<T> state) const {
    return static_cast<int>(state.index);
  }
};

template <class Agg>
inline constexpr bool kGivesIndex = false;
template <bool Largest>
inline constexpr bool kGivesIndex<ArgExtreme<Largest>> = true;

}  // namespace detail

namespace aggregate {

/// Integer sums wrap around. A map that returns bool is counted in an int.
struct sum {
  template <class T>
  HL_HOST_DEVICE auto init() const {
    return +T{0};
  }

  template <class Sum, class T>
  HL_HOST_DEVICE Sum operator()(Sum total, T x) const {
    if constexpr (stl::is_integral_v<Sum>) {
      using Unsigned = stl::make_unsigned_t<Sum>;
      return static_cast<Sum>(static_cast<Unsigned>(total) + static_cast<Unsigned>(x));
    } else {
      return total + x;
    }
  }
};

struct max {
  template <class T>
  HL_HOST_DEVICE T init() const {
    return lowest<T>;
  }

  template <class T>
  HL_HOST_DEVICE T operator()(T largest, T x) const {
    return hl::max(x, largest);
  }
};

struct min {
  template <class T>
  HL_HOST_DEVICE T init() const {
    return highest<T>;
  }

  template <class T>
  HL_HOST_DEVICE T operator()(T smallest, T x) const {
    return hl::min(x, smallest);
  }
};

using argmax = detail::ArgExtreme<true>;
using argmin = detail::ArgExtreme<false>;

/// NaN if there are no values.
struct mean : sum {
  template <class T>
  HL_HOST_DEVICE real_t<T> init() const {
    return 0;
  }

  template <class T>
  HL_HOST_DEVICE T finish(T total, int64_t count) const {
    return total / static_cast<T>(count);
  }
};

/// The variance divides by count - correction: 0 for a population, 1 for a sample.
struct mean_variance {
  int correction = 0;

  // Sums are of distances from `centre`, which stays near the mean, so nothing cancels. That
  // costs one division a merge, where Welford's method costs one an element.
  template <class T>
  struct State {
    T count;
    T centre;
    T sum;
    T squares;
  };

  template <class T>
  HL_HOST_DEVICE State<real_t<T>> init() const {
    return {0, 0, 0, 0};
  }

  template <class T, class Value>
  HL_HOST_DEVICE State<T> operator()(State<T> state, Value value) const {
    const auto x = static_cast<T>(value);
    const T centre = state.count == 0 ? x : state.centre;
    const T distance = x - centre;
    return {state.count + 1, centre, state.sum + distance, state.squares + distance * distance};
  }

  template <class T>
  HL_HOST_DEVICE State<T> merge(State<T> a, State<T> b) const {
    const T count = a.count + b.count;
    const T base = a.count == 0 ? b.centre : a.centre;
    const T offset = a.sum + b.sum + b.count * (b.centre - base);
    const T centre = base + Math<T>::quick_divide(offset, count == 0 ? T{1} : count);
    a = moved(a, centre);
    b = moved(b, centre);
    return {count, centre, a.sum + b.sum, a.squares + b.squares};
  }

  template <class T>
  HL_HOST_DEVICE MeanVariance<T> finish(State<T> state, int64_t count) const {
    const T offset = state.sum / static_cast<T>(count);
    const T squares = hl::max(state.squares - offset * state.sum, 0);
    return {state.centre + offset, squares / static_cast<T>(hl::max(count - correction, 0))};
  }

 private:
  template <class T>
  HL_HOST_DEVICE static State<T> moved(State<T> state, T centre) {
    const T step = state.centre - centre;
    const T sum = state.sum + state.count * step;
    return {state.count, centre, sum, state.squares + step * (state.sum + sum)};
  }
};

struct variance : mean_variance {
  HL_HOST_DEVICE explicit variance(int correction = 0) : mean_variance{correction} {}

  template <class T>
  HL_HOST_DEVICE T finish(State<T> state, int64_t count) const {
    return mean_variance::finish(state, count).variance;
  }
};

/// The square root of the sum: with map::square, the L2 norm.
struct root_of_sum : mean {
  template <class T>
  HL_HOST_DEVICE T finish(T total) const {
    return hl::sqrt(total);
  }
};

/// log(sum(exp(x))), without overflow.
struct log_sum_exp {
  template <class T>
  struct State {
    T largest;
    T sum;  // Of exp(x - largest).
  };

  template <class T>
  HL_HOST_DEVICE State<real_t<T>> init() const {
    return {lowest<real_t<T>>, 0};
  }

  template <class T, class Value>
  HL_HOST_DEVICE State<T> operator()(State<T> state, Value x) const {
    return merge(state, State<T>{static_cast<T>(x), 1});
  }

  template <class T>
  HL_HOST_DEVICE State<T> merge(State<T> a, State<T> b) const {
    // Equal infinities are no distance apart. A NaN reaches the sum through the factor.
    const T factor = Math<T>::decay(a.largest == b.largest ? T{0} : a.largest - b.largest);
    const bool b_larger = b.largest > a.largest;
    return {b_larger ? b.largest : a.largest,
            (b_larger ? a.sum : b.sum) * factor + (b_larger ? b.sum : a.sum)};
  }

  template <class T>
  HL_HOST_DEVICE T finish(State<T> state) const {
    return state.largest + hl::log(state.sum);
  }
};

}  // namespace aggregate
}  // namespace hl
