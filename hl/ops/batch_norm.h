// Batch norm's arithmetic. Each pass has up to three steps: an aggregate over the columns, a
// formula for each column, and an element-wise map with the coefficients that the formula gave.
#pragma once

#include "hl/core/c_types.h"
#include "hl/ops/aggregate.h"

namespace hl::detail {

/// A column's statistics. Its true mean is mean + residue, which matters under a large offset.
template <class Real>
struct Moments {
  Real mean;
  Real residue;
  Real variance;
};

struct FindMoments : aggregate::mean_variance {
  template <class Real>
  HL_HOST_DEVICE Moments<Real> finish(State<Real> state, int64_t count) const {
    const MeanVariance<Real> rounded = mean_variance::finish(state, count);
    const Real offset = state.sum / static_cast<Real>(count);
    return {rounded.mean, (state.centre - rounded.mean) + offset, rounded.variance};
  }
};

template <class Real>
struct GradientMoments {
  Moments<Real> x;
  Real dy;     // The sum of dy,
  Real cross;  // and of dy times x's distance from its mean.
};

template <class Real>
struct GradientAndInput {
  Real dy;
  Real x;
};

struct PairUp {
  template <class Real>
  HL_HOST_DEVICE GradientAndInput<Real> operator()(Real dy, Real x) const {
    return {dy, x};
  }
};

template <class Real>
struct FindGradientMoments {
  struct State {
    FindMoments::State<Real> x;
    Real dy;
    Real cross;  // About x.centre.
  };

  HL_HOST_DEVICE State init() const { return {FindMoments{}.init<Real>(), 0, 0}; }

  HL_HOST_DEVICE State operator()(State state, GradientAndInput<Real> next) const {
    const auto x = FindMoments{}(state.x, next.x);
    return {x, state.dy + next.dy, state.cross + next.dy * (next.x - x.centre)};
  }

  HL_HOST_DEVICE State merge(State a, State b) const {
    const auto x = FindMoments{}.merge(a.x, b.x);
    return {
        x, a.dy + b.dy,
        (a.cross + a.dy * (a.x.centre - x.centre)) + (b.cross + b.dy * (b.x.centre - x.centre))};
  }

  HL_HOST_DEVICE GradientMoments<Real> finish(State state, int64_t count) const {
    const Real offset = state.x.sum / static_cast<Real>(count);
    return {FindMoments{}.finish(state.x, count), state.dy, state.cross - offset * state.dy};
  }
};

/// A row of Real or, if that is float, of a 16-bit type. Choosing at run time saves a kernel for
/// each mixture of types.
template <class Real>
struct AnyRow {
  void* data;
  hl_dtype dtype;

  HL_HOST_DEVICE Real operator[](int64_t col) const {
    if (dtype == HL_F16) return static_cast<const half*>(data)[col];
    if (dtype == HL_BF16) return static_cast<const bfloat16*>(data)[col];
    return static_cast<const Real*>(data)[col];
  }

  HL_HOST_DEVICE void set(int64_t col, Real value) const {
    if (dtype == HL_F16) {
      static_cast<half*>(data)[col] = static_cast<float>(value);
    } else if (dtype == HL_BF16) {
      static_cast<bfloat16*>(data)[col] = static_cast<float>(value);
    } else {
      static_cast<Real*>(data)[col] = value;
    }
  }
};

/// Rows of numbers that a map broadcasts. The forward passes have no slope.
template <class Real>
struct Coefficients {
  Real* centre;
  Real* scale;
  Real* shift;
  Real* slope;
};

template <class Real>
struct TrainColumn {
  const Moments<Real>* moments;
  AnyRow<Real> mean, variance, running_mean, running_variance, gamma, beta;
  Real momentum;
  Real kept;       // 1 - momentum
  Real to_sample;  // rows / (rows - 1)
  Real eps;
  Coefficients<Real> out;

  HL_HOST_DEVICE void operator()(int64_t col) const {
    const Moments<Real> x = moments[col];
    const Real scale = gamma[col] / hl::sqrt(x.variance + eps);
    out.centre[col] = x.mean;
    out.scale[col] = scale;
    out.shift[col] = beta[col] - x.residue * scale;
    mean.set(col, x.mean);
    variance.set(col, x.variance);
    if (momentum == 0) return;
    follow(running_mean, col, x.mean);
    follow(running_variance, col, x.variance * to_sample);
  }

  HL_HOST_DEVICE void follow(const AnyRow<Real>& running, int64_t col, Real latest) const {
    running.set(col, kept == 0 ? latest : kept * running[col] + momentum * latest);
  }
};

template <class Real>
struct InferColumn {
  AnyRow<Real> mean, variance, gamma, beta;
  Real eps;
  Coefficients<Real> out;

  HL_HOST_DEVICE void operator()(int64_t col) const {
    out.centre[col] = mean[col];
    out.scale[col] = gamma[col] / hl::sqrt(variance[col] + eps);
    out.shift[col] = beta[col];
  }
};

template <class Real>
struct DifferentiateColumn {
  const GradientMoments<Real>* moments;
  AnyRow<Real> dgamma, dbeta, gamma;
  Real rows;
  Real eps;
  Coefficients<Real> out;

  HL_HOST_DEVICE void operator()(int64_t col) const {
    const GradientMoments<Real> sums = moments[col];
    const Real spread = hl::sqrt(sums.x.variance + eps);
    const Real weighted = sums.cross / spread;
    const Real slope = weighted / (rows * spread);
    out.centre[col] = sums.x.mean;
    out.scale[col] = gamma[col] / spread;
    out.shift[col] = sums.dy / rows - sums.x.residue * slope;
    out.slope[col] = slope;
    dgamma.set(col, rows == 0 ? 0 : weighted);
    dbeta.set(col, sums.dy);
  }
};

struct NormalizeColumns {
  template <class T>
  HL_HOST_DEVICE void operator()(T& y, T x, T centre, T scale, T shift) const {
    y = (x - centre) * scale + shift;
  }
};

struct NormalizeColumnsBackward {
  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, T dy, T x, T centre, T scale, T shift, T slope) const {
    dx = ((dy - shift) - (x - centre) * slope) * scale;
  }
};

}  // namespace hl::detail
