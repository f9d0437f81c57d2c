// The p-norm of a group of values, and the gradients of that and of a maximum.
#pragma once

#include "hl/core/math.h"

namespace hl::detail {

/// It takes powers of fractions of the largest magnitude, so none overflows.
struct PNorm {
  double p;

  template <class T>
  struct State {
    T largest;
    T sum;  // Of (|x| / largest)^p.
  };

  template <class T>
  HL_HOST_DEVICE State<T> init() const {
    return {0, 0};
  }

  template <class T>
  HL_HOST_DEVICE State<T> operator()(State<T> state, T x) const {
    return merge(state, State<T>{hl::abs(x), 1});
  }

  template <class T>
  HL_HOST_DEVICE State<T> merge(State<T> a, State<T> b) const {
    const T largest = hl::max(a.largest, b.largest);
    const T ratio = a.largest == b.largest ? T{1} : hl::min(a.largest, b.largest) / largest;
    const bool b_larger = b.largest > a.largest;
    return {largest, (b_larger ? a.sum : b.sum) * hl::pow(ratio, static_cast<T>(p)) +
                         (b_larger ? b.sum : a.sum)};
  }

  template <class T>
  HL_HOST_DEVICE T finish(State<T> state) const {
    return state.largest * hl::pow(state.largest == 0 ? T{1} : state.sum, static_cast<T>(1 / p));
  }
};

/// An element that is 0 gets 0, as does a group whose norm is, even by underflow.
template <bool Euclidean>
struct PNormBackward {
  double p;

  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, T dy, T x, T norm) const {
    T slope = hl::abs(x) == norm ? T{1} : hl::abs(x) / norm;
    if constexpr (!Euclidean) slope = hl::pow(slope, static_cast<T>(p - 1));
    dx = ((x == 0) | (norm == 0)) ? T{0} : dy * (x < 0 ? -slope : slope);
  }
};

struct ToWinner {
  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, T dy, int winner, int place) const {
    dx = place == winner ? dy : T{0};
  }
};

}  // namespace hl::detail
