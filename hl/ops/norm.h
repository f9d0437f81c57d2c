// The row ops that scale a row: layer norm, RMS norm and unit length, and their gradients.
#pragma once

#include "hl/core/math.h"
#include "hl/ops/row_steps.h"

namespace hl {
namespace detail {

/// An element of a norm's backward pass. `g` is the gradient at the norm's result: dy * gamma.
template <class T>
struct NormGradient {
  T x;
  T g;
  T dy;
};

template <class T>
HL_HOST_DEVICE HL_INLINE T& input_of(T& x) {
  return x;
}
template <class T>
HL_HOST_DEVICE HL_INLINE T& input_of(NormGradient<T>& at) {
  return at.x;
}

template <class Value>
using input_t = stl::remove_reference_t<decltype(input_of(stl::declval<Value&>()))>;

/// Sums over a row. A forward pass leaves the last two 0, and the compiler drops what is unused.
template <class T, bool Backward>
struct NormSums {
  T x;
  T xx;
};
template <class T>
struct NormSums<T, true> {
  T x;
  T xx;
  T g;
  T gx;
};

/// y = (x - shift) * scale, and dx = (g - g_shift - y * slope) * scale.
template <class T>
struct NormFactors {
  T shift;
  T scale;
  T g_shift;
  T slope;
};

/// The result of a backward pass.
template <class T>
struct NormDerivatives {
  T dx;
  T dgamma;
  T dbeta;
};

/// sum / count, exact if that can be. As it ends in no product, it cannot be fused with what
/// follows at one place and not at another.
template <class T>
HL_HOST_DEVICE HL_INLINE T mean_of(T sum, int count) {
  const auto divisor = static_cast<T>(count);
#ifdef __CUDA_ARCH__
  const T weight = Math<T>::quick_divide(1, divisor);
  const T rough = sum * weight;
  return ::fma(::fma(-rough, divisor, sum), weight, rough);
#else
  return sum / divisor;
#endif
}

/// The rounded mean: what is left of it in the distances is taken out by the next step.
struct SubtractMean {
  template <class Value>
  HL_HOST_DEVICE input_t<Value> init() const {
    return 0;
  }

  template <class T, class Value>
  HL_HOST_DEVICE T operator()(T sum, Value value) const {
    return sum + input_of(value);
  }

  template <class T>
  HL_HOST_DEVICE T finish(T sum, int count) const {
    return mean_of(sum, count);
  }

  template <class T, class Value>
  HL_HOST_DEVICE Value map(Value value, T mean) const {
    input_of(value) -= mean;
    return value;
  }
};

enum class Norm { layer, rms, length };

/// The last step of each norm, forward on numbers and backward on NormGradients.
template <Norm kNorm>
struct Rescale {
  static constexpr bool kCentred = kNorm == Norm::layer;
  double eps;

  template <class Value, class T = input_t<Value>>
  HL_HOST_DEVICE NormSums<T, !stl::is_same_v<T, Value>> init() const {
    return {};
  }

  template <class T, bool Backward, class Value>
  HL_HOST_DEVICE NormSums<T, Backward> operator()(NormSums<T, Backward> sums, Value value) const {
    const T x = input_of(value);
    if constexpr (kCentred) sums.x += x;
    sums.xx += x * x;
    if constexpr (Backward && kCentred) sums.g += value.g;
    if constexpr (Backward) sums.gx += value.g * x;
    return sums;
  }

  template <class T, bool Backward>
  HL_HOST_DEVICE NormSums<T, Backward> merge(NormSums<T, Backward> a,
                                             NormSums<T, Backward> b) const {
    if constexpr (kCentred) a.x += b.x;
    a.xx += b.xx;
    if constexpr (Backward && kCentred) a.g += b.g;
    if constexpr (Backward) a.gx += b.gx;
    return a;
  }

  template <class T, bool Backward>
  HL_HOST_DEVICE NormSums<T, Backward> rebase(NormSums<T, Backward> sums, T from, T to,
                                              int count) const {
    const T step = from - to;
    const T moved = sums.x + static_cast<T>(count) * step;
    sums.xx += step * (sums.x + moved);
    sums.x = moved;
    if constexpr (Backward) sums.gx += step * sums.g;
    return sums;
  }

  template <class T, bool Backward>
  HL_HOST_DEVICE NormFactors<T> finish(NormSums<T, Backward> sums, int count) const {
    const T weight = kNorm == Norm::length ? 1 : Math<T>::quick_divide(1, static_cast<T>(count));
    const auto floor = static_cast<T>(eps);
    NormFactors<T> factors{};
    bool scale_follows_x = true;
    if constexpr (kNorm == Norm::length) {
      const T length = hl::sqrt(sums.xx);
      scale_follows_x = !(length < floor);
      factors.scale = 1 / hl::max(length, floor);
    } else if constexpr (kCentred) {
      factors.shift = mean_of(sums.x, count);
      factors.scale = hl::rsqrt(hl::max((sums.xx - factors.shift * sums.x) * weight, 0) + floor);
    } else {
      factors.scale = hl::rsqrt(sums.xx * weight + floor);
    }
    if constexpr (Backward) {
      factors.g_shift = sums.g * weight;
      const T slope = (sums.gx - factors.shift * sums.g) * weight * factors.scale;
      factors.slope = scale_follows_x ? slope : 0;
    }
    return factors;
  }

  template <class T>
  HL_HOST_DEVICE T map(T x, NormFactors<T> factors) const {
    return (kCentred ? x - factors.shift : x) * factors.scale;
  }

  template <class T>
  HL_HOST_DEVICE NormDerivatives<T> map(NormGradient<T> at, NormFactors<T> factors) const {
    const T y = map(at.x, factors);
    const T g = kCentred ? at.g - factors.g_shift : at.g;
    return {(g - y * factors.slope) * factors.scale, at.dy * y, at.dy};
  }
};

struct LoadNormGradient {
  template <class T>
  HL_HOST_DEVICE NormGradient<T> operator()(T dy, T x, T gamma = 1) const {
    return {x, dy * gamma, dy};
  }
};

struct StoreNormDerivatives {
  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, NormDerivatives<T> of) const {
    dx = of.dx;
  }

  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, T& dgamma, NormDerivatives<T> of) const {
    dx = of.dx;
    dgamma = of.dgamma;
  }

  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, T& dgamma, T& dbeta, NormDerivatives<T> of) const {
    (*this)(dx, dgamma, of);
    dbeta = of.dbeta;
  }
};

}  // namespace detail

namespace row {

/// (x - mean) / sqrt(variance + eps)
struct standardize : chain<detail::SubtractMean, detail::Rescale<detail::Norm::layer>> {
  explicit standardize(double eps) : chain{{}, {eps}} {}
};

/// x / sqrt(mean(x * x) + eps)
using divide_by_rms = detail::Rescale<detail::Norm::rms>;

/// x / max(length, eps)
using normalize = detail::Rescale<detail::Norm::length>;

}  // namespace row
}  // namespace hl
