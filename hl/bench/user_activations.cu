// Activations as a user writes them, each with a derived backward pass and a hand-written one.

#include <hl_activation.h>

#include <map>

#include "hl/bench/ops.h"
#include "hl/harness/templates.h"

#define HL_ACTIVATION(Name, value, slope)                    \
  struct Name {                                              \
    template <class T>                                       \
    HL_HOST_DEVICE T operator()(T x) const {                 \
      return value;                                          \
    }                                                        \
  };                                                         \
  struct Name##ByHand {                                      \
    template <class T>                                       \
    HL_HOST_DEVICE void operator()(T& dx, T dy, T x) const { \
      dx = dy * slope(x);                                    \
    }                                                        \
  }

namespace hl::bench {
namespace {

template <class T>
HL_HOST_DEVICE T serf_slope(T x) {
  const T s = hl::softplus(x);
  return hl::erf(s) + x * T(1.1283791670955126) * hl::exp(-s * s) * hl::sigmoid(x);
}
HL_ACTIVATION(Serf, (x * hl::erf(hl::softplus(x))), serf_slope);

template <class T>
HL_HOST_DEVICE T logish_slope(T x) {
  const T s = hl::sigmoid(x);
  return hl::log(1 + s) + x * s * (1 - s) / (1 + s);
}
HL_ACTIVATION(Logish, (x * hl::log(1 + hl::sigmoid(x))), logish_slope);

template <class T>
HL_HOST_DEVICE T mish_slope(T x) {
  const T t = hl::tanh(hl::softplus(x));
  return t + x * (1 - t * t) * hl::sigmoid(x);
}
HL_ACTIVATION(Mish, (x * hl::tanh(hl::softplus(x))), mish_slope);

template <class T>
HL_HOST_DEVICE T swish_slope(T x) {
  const T s = 1 / (1 + hl::exp(-x));
  return s * (1 + x * (1 - s));
}
HL_ACTIVATION(Swish, x / (1 + hl::exp(-x)), swish_slope);

template <class T>
HL_HOST_DEVICE T gelu_slope(T x) {
  return T(0.5) * (1 + hl::erf(T(0.70710678118654752) * x)) +
         x * T(0.39894228040143268) * hl::exp(T(-0.5) * x * x);
}
HL_ACTIVATION(Gelu, T(0.5) * x * (1 + hl::erf(T(0.70710678118654752) * x)), gelu_slope);

template <class On, class T>
struct Ops {
  template <class F>
  static void forward(const Operands& o) {
    On::binary(hl::forward(F{}), static_cast<T*>(o.out), static_cast<const T*>(o.x), o.rows, o.cols,
               o.out_ld, o.ld);
  }

  template <class Op>
  static void backward(const Operands& o) {
    On::ternary(Op{}, static_cast<T*>(o.out), static_cast<const T*>(o.x),
                static_cast<const T*>(o.y), o.rows, o.cols, o.out_ld, o.ld, o.ld);
  }

  static Run find(const std::string& name) {
#define HL_ROWS(prefix, F)                                           \
  {prefix, forward<F>}, {prefix "_backward", backward<Backward<F>>}, \
      {prefix "_backward_by_hand", backward<F##ByHand>}
    std::map<std::string, Run> runs = {HL_ROWS("user_serf", Serf), HL_ROWS("user_logish", Logish),
                                       HL_ROWS("user_mish", Mish), HL_ROWS("user_swish", Swish),
                                       HL_ROWS("user_gelu", Gelu)};
    return runs[name];
  }
};

template <class T>
Run find_on(const std::string& name, [[maybe_unused]] Place place) {
#ifdef __CUDACC__
  if (place == Place::gpu) return Ops<harness::OnGpu, T>::find(name);
#endif
  return Ops<harness::OnCpu, T>::find(name);
}

}  // namespace

Run find_user_activation(const std::string& name, hl_dtype dtype, Place place) {
  if (dtype == HL_F32) return find_on<float>(name, place);
  return dtype == HL_BF16 ? find_on<bfloat16>(name, place) : nullptr;
}

}  // namespace hl::bench
