// The arithmetic of optimizer steps and of clipping.
#pragma once

#include "hl/ops/elementwise.h"

namespace hl::detail {

/// x + factor * y. With a factor of 0, what y holds does not matter.
template <class T>
HL_HOST_DEVICE T plus_scaled(T x, double factor, T y) {
  const T rounded = scalar<T>(factor);
  return x + rounded * (rounded == 0 ? T{0} : y);
}

struct Sgd {
  double rate;
  double momentum;
  double weight_decay;
  int nesterov;

  template <class T>
  HL_HOST_DEVICE void operator()(T& weight, T& velocity, T gradient) const {
    const T g = plus_scaled(gradient, weight_decay, weight);
    velocity = plus_scaled(g, momentum, velocity);
    weight -= scalar<T>(rate) * (nesterov != 0 ? g + scalar<T>(momentum) * velocity : velocity);
  }
};

/// The settings of a step of Adam or, if the decay is `decoupled` from the gradient, of AdamW.
struct Adam {
  int64_t step;
  double rate;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  bool decoupled;
};

class AdamStep {
 public:
  explicit AdamStep(const Adam& adam)
      : decay_in_gradient_(adam.decoupled ? 0 : adam.weight_decay),
        weight_kept_(adam.decoupled ? 1 - adam.rate * adam.weight_decay : 1),
        m_{adam.beta1, 1 - adam.beta1},
        v_{adam.beta2, 1 - adam.beta2},
        rate_(adam.rate / (1 - hl::pow(adam.beta1, adam.step))),
        root_correction_(hl::rsqrt(1 - hl::pow(adam.beta2, adam.step))),
        eps_(adam.eps) {}

  template <class T>
  HL_HOST_DEVICE void operator()(T& weight, T& m, T& v, T gradient) const {
    const T g = plus_scaled(gradient, decay_in_gradient_, weight);
    m = scalar<T>(m_.kept) * m + scalar<T>(m_.taken) * g;
    v = scalar<T>(v_.kept) * v + scalar<T>(v_.taken) * g * g;
    const T spread = hl::sqrt(v) * scalar<T>(root_correction_) + scalar<T>(eps_);
    weight = scalar<T>(weight_kept_) * weight - scalar<T>(rate_) * (m / spread);
  }

 private:
  // Both shares are found in double: 1 - 0.999F is wrong in its fifth digit.
  struct Average {
    double kept;
    double taken;
  };

  double decay_in_gradient_;
  double weight_kept_;
  Average m_;
  Average v_;
  double rate_;  // With m's bias correction.
  double root_correction_;
  double eps_;
};

struct Shrink {
  double amount;

  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T x) const {
    out = x - hl::clamp(x, -scalar<T>(amount), scalar<T>(amount));
  }
};

/// Joins the norms of `count` matrices, and finds the factor that clips them.
template <class Real>
struct JoinNorms {
  const Real* norms;
  int count;
  double max_norm;
  Real* norm;
  Real* factor;

  HL_HOST_DEVICE void operator()(int64_t /*only index*/) const {
    double squares = 0;
    for (int i = 0; i < count; ++i) squares += static_cast<double>(norms[i]) * norms[i];
    const double total = hl::sqrt(squares);
    *norm = static_cast<Real>(total);
    // An infinite max_norm clips nothing, even if the norm has overflowed.
    *factor = static_cast<Real>(total + 1e-6 <= max_norm ? 1 : max_norm / (total + 1e-6));
  }
};

/// a = a * factor, for a factor that only the device knows. As a broadcast operand, it would halve
/// the packs of a 16-bit matrix.
template <class Real>
struct ScaleBy {
  static constexpr bool always_writes = true;
  const Real* factor;

  HL_HOST_DEVICE void operator()(Real& a) const { a *= *factor; }
};

}  // namespace hl::detail
