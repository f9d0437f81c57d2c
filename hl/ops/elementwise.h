// Ready-made apply functors, by their number of operands. The first operand is the output.
#pragma once

#include "hl/ops/map.h"

namespace hl {
namespace detail {

// A conversion to int saturates and turns NaN into 0, as the GPU's does. C++ leaves both undefined.
template <class To, class From>
HL_HOST_DEVICE To convert(From x) {
  if constexpr (stl::is_same_v<To, int> && stl::is_floating_point_v<From>) {
    const bool fits = hl::abs(x) < From{0x1p31};
    const int beyond = x > 0 ? highest<int> : (x < 0 ? lowest<int> : 0);
    return fits ? static_cast<int>(fits ? x : 0) : beyond;
  } else {
    return static_cast<To>(x);
  }
}

template <class Map>
struct MapInPlace {
  static constexpr bool always_writes = true;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = static_cast<T>(Map{}(a));
  }
};

template <class Map>
struct MapOne {
  template <class T, class U>
  HL_HOST_DEVICE void operator()(T& a, U b) const {
    a = convert<T>(Map{}(b));
  }
};

template <class Map>
struct MapOnto {
  template <class T, class U>
  HL_HOST_DEVICE void operator()(T& a, U b) const {
    a = static_cast<T>(Map{}(a, b));
  }
};

template <class Map>
struct MapTwo {
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& a, U b, V c) const {
    a = static_cast<T>(Map{}(b, c));
  }
};

// A scalar parameter in the precision that T's arithmetic uses.
template <class T>
HL_HOST_DEVICE real_t<T> scalar(double value) {
  return static_cast<real_t<T>>(value);
}

// a = b, changed by a functor of hl::unary.
template <class InPlace>
struct CopyThen {
  InPlace change;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a, T b) const {
    a = b;
    change(a);
  }
};
template <class InPlace>
CopyThen(InPlace) -> CopyThen<InPlace>;

// a = f(b, value), for a functor of hl::ternary.
template <class Ternary>
struct WithScalar {
  Ternary function;
  double value;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a, T b) const {
    function(a, b, scalar<T>(value));
  }
};
template <class Ternary>
WithScalar(Ternary, double) -> WithScalar<Ternary>;

}  // namespace detail

/// The ways in which one value can stand to another, as bits.
enum Order { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// unary::f is a = f(a), and binary::f is a = f(b).
#define HL_FUNCTORS(f)                  \
  namespace unary {                     \
  using f = detail::MapInPlace<map::f>; \
  }                                     \
  namespace binary {                    \
  using f = detail::MapOne<map::f>;     \
  }
HL_FUNCTORS(negate)
HL_FUNCTORS(square)
HL_FUNCTORS(abs)
HL_FUNCTORS(sign)
HL_FUNCTORS(reciprocal)
HL_FUNCTORS(sqrt)
HL_FUNCTORS(rsqrt)
HL_FUNCTORS(exp)
HL_FUNCTORS(log)
HL_FUNCTORS(tanh)
HL_FUNCTORS(sigmoid)
HL_FUNCTORS(softplus)
HL_FUNCTORS(relu)
#undef HL_FUNCTORS

// binary::f is a = f(a, b), and ternary::f is a = f(b, c).
#define HL_FUNCTORS(f)               \
  namespace binary {                 \
  using f = detail::MapOnto<map::f>; \
  }                                  \
  namespace ternary {                \
  using f = detail::MapTwo<map::f>;  \
  }
HL_FUNCTORS(add)
HL_FUNCTORS(subtract)
HL_FUNCTORS(multiply)
HL_FUNCTORS(divide)
HL_FUNCTORS(max)
HL_FUNCTORS(min)
HL_FUNCTORS(pow)
HL_FUNCTORS(squared_diff)
HL_FUNCTORS(abs_diff)
#undef HL_FUNCTORS

namespace unary {

/// a = value
struct fill {
  static constexpr bool only_writes = true;
  static constexpr bool always_writes = true;
  double value;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = detail::convert<T>(value);
  }
};

/// a = a * factor
struct scale {
  static constexpr bool always_writes = true;
  double factor;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = static_cast<T>(a * detail::scalar<T>(factor));
  }
};

/// a = a + value
struct add_scalar {
  static constexpr bool always_writes = true;
  double value;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = static_cast<T>(a + detail::scalar<T>(value));
  }
};

/// a = factor * a + offset
struct affine {
  static constexpr bool always_writes = true;
  double factor;
  double offset;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = static_cast<T>(detail::scalar<T>(factor) * a + detail::scalar<T>(offset));
  }
};

/// a = min(max(a, low), high)
struct clamp {
  static constexpr bool always_writes = true;
  double low;
  double high;

  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = static_cast<T>(hl::clamp(a, detail::scalar<T>(low), detail::scalar<T>(high)));
  }
};

}  // namespace unary

namespace binary {

/// a = b, converted to a's type
using copy = detail::MapOne<map::identity>;

/// a = alpha * b + beta * a. With beta = 0, what a held does not matter.
struct axpby {
  double alpha;
  double beta;

  template <class T, class U>
  HL_HOST_DEVICE void operator()(T& a, U b) const {
    const auto scaled = detail::scalar<T>(alpha) * b;
    const auto old_factor = detail::scalar<T>(beta);
    a = static_cast<T>(old_factor == 0 ? scaled : scaled + old_factor * a);
  }
};

}  // namespace binary

namespace ternary {

/// a = a + b * c
struct add_product {
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& a, U b, V c) const {
    a = static_cast<T>(a + b * c);
  }
};

/// a = alpha * b + beta * c. With beta = 0, what c holds does not matter.
struct axpby {
  double alpha;
  double beta;

  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& a, U b, V c) const {
    a = static_cast<T>(c);
    binary::axpby{alpha, beta}(a, b);
  }
};

/// a = 1 if b stands to c in one of the `accepted` ways, else 0. One kernel serves all six tests.
struct compare {
  int accepted;

  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& a, U b, V c) const {
    const int found = b < c ? kLess : (b > c ? kGreater : (b == c ? kEqual : kUnordered));
    a = (found & accepted) != 0 ? T{1} : T{0};
  }
};

}  // namespace ternary

namespace quaternary {

/// a = b * c + d
struct multiply_add {
  template <class T, class U, class V, class W>
  HL_HOST_DEVICE void operator()(T& a, U b, V c, W d) const {
    a = static_cast<T>(b * c + d);
  }
};

/// a = b != 0 ? c : d
struct select {
  template <class T, class U, class V, class W>
  HL_HOST_DEVICE void operator()(T& a, U b, V c, W d) const {
    a = b != 0 ? static_cast<T>(c) : static_cast<T>(d);
  }
};

}  // namespace quaternary
}  // namespace hl
