// The catalogue of activations. Each is right over the whole range of its type, infinities
// included.
#pragma once

#include "hl/ops/activation_forms.h"
#include "hl/ops/map.h"

#define HL_FORMULA(name, argument, formula) \
  template <class T>                        \
  HL_HOST_DEVICE T name(T argument) const { \
    return formula;                         \
  }

namespace hl {
namespace detail {

/// x * gate, for a gate that closes faster than x grows.
template <class T>
HL_HOST_DEVICE HL_INLINE T gated(T x, T gate) {
  const T product = x * gate;
  return gate == 0 ? T{0} : product;
}

}  // namespace detail

namespace activation {

struct linear : map::identity {};
struct abs : map::abs {};
struct square : map::square {};
struct exp : map::exp {};
struct log : map::log {};
struct sqrt : map::sqrt {};
struct softplus : map::softplus {};

struct relu : map::relu {
  HL_FORMULA(derivative_from_output, y, y > 0 ? T{1} : T{0})
};

// Where these two flatten out, their output has lost the digits that the derivative is made of.

struct sigmoid : map::sigmoid {
  static constexpr bool coarse_math = true;
  HL_FORMULA(derivative, x, differentiate(*this, x).slope)
  HL_FORMULA(derivative_from_output, y, (1 - y) * y)
};

struct tanh : map::tanh {
  static constexpr bool coarse_math = true;
  HL_FORMULA(derivative, x, differentiate(*this, x).slope)
  HL_FORMULA(derivative_from_output, y, (1 - y) * (1 + y))
};

struct bounded_relu {
  double limit = 6;
  HL_FORMULA(operator(), x, hl::clamp(x, 0, T(limit)))
};

struct leaky_relu {
  double slope = 0.01;
  HL_FORMULA(operator(), x, x > 0 ? x : T(slope) * x)
};

struct elu {
  double alpha = 1;

  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    const T below = T(alpha) * hl::expm1(x);
    return x > 0 ? x : below;
  }
};

struct selu {
  HL_FORMULA(operator(), x, T(1.0507009873554805) * elu{1.6732632423543772}(x))
};

struct hard_sigmoid {
  HL_FORMULA(operator(), x, (hl::clamp(x, -3, 3) + 3) * T(1.0 / 6))
};

struct hard_swish {
  HL_FORMULA(operator(), x, detail::gated(x, hard_sigmoid{}(x)))
  HL_FORMULA(derivative, x, x <= -3 ? T{0} : (x < 3 ? (x + T(1.5)) * T(1.0 / 3) : T{1}))
};

/// The defaults are LeCun's.
struct scaled_tanh {
  double scale = 1.7159;
  double rate = 2.0 / 3;
  HL_FORMULA(operator(), x, T(scale) * hl::tanh(T(rate) * x))
};

struct softsign {
  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    // The result is 1 or -1 from well before here; at infinity it would be NaN.
    const T finite = hl::clamp(x, T(-0x1p80), T(0x1p80));
    return finite / (1 + hl::abs(finite));
  }

  // The quotient rule would cancel.
  template <class T>
  HL_HOST_DEVICE T derivative(T x) const {
    const T reciprocal = Math<T>::quick_divide(1, 1 + hl::abs(x));
    return reciprocal * reciprocal;
  }
};

struct gelu {
  HL_FORMULA(operator(), x, detail::gated(x, hl::normal_cdf(x)))
};

/// x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))), in a form that does not cancel.
struct gelu_tanh {
  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    constexpr double kRate = 1.5957691216057307;
    return detail::gated(x, hl::sigmoid(x * (T(kRate) + T(kRate * 0.044715) * (x * x))));
  }
};

struct silu {
  HL_FORMULA(operator(), x, detail::gated(x, hl::sigmoid(x)))
};

/// x * tanh(softplus(x)). The second factor is n / (n + 2) for n = e^x * (e^x + 2), which takes one
/// exponential in place of two and a logarithm.
struct mish {
  static constexpr bool coarse_math = true;

  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    const T e = hl::exp(unsaturated(x));
    const T n = e * (e + 2);
    return detail::gated(x, Math<T>::quick_divide(n, n + 2));
  }

  template <class T>
  HL_HOST_DEVICE T derivative(T x) const {
    const T e = hl::exp(unsaturated(x));
    const T n = e * (e + 2);
    const T r = Math<T>::quick_divide(1, n + 2);
    return n * r + detail::gated(unsaturated(x), (4 * e * r) * ((e + 1) * r));
  }

 private:
  // From 24 on the factor is 1 and its slope nothing, even in double. Further on, n would overflow.
  HL_FORMULA(unsaturated, x, x > 24 ? T{24} : x)
};

}  // namespace activation
}  // namespace hl

#undef HL_FORMULA
