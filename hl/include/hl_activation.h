// An activation is a function of one value. This file turns one into forward, backward and fused
// calls, and has a catalogue of them in hl::activation. Any C++17 compiler accepts it.
#pragma once

#include "hl/core/dtype.h"
#include "hl/ops/activation.h"
#include "hl_matrix_apply.cuh"

namespace hl {
namespace detail {

inline constexpr ArgumentNames kBiasNames[] = {HL_NAMES_OF(dx), HL_NAMES_OF(dbias), HL_NAMES_OF(dy),
                                               HL_NAMES_OF(x), HL_NAMES_OF(bias)};

/// The sums of a 16-bit T may be stored as float, if the layout says so.
template <class Engine, class T, class Op>
void run_bias_backward(Op& op, const BiasLayout& layout) {
  Reduction<aggregate::sum, map::identity, saver::assign, T, T, 1, is_16_bit_v<T>> sum{};
  if (layout.sum.cols > 0) Engine::bias_backward(op, sum, layout);
}

}  // namespace detail

inline namespace HL_COMPILER_NAMESPACE {

/// dx = dy * f'(x + bias), and dbias = the column sums of dx. `bias` and `dbias` are
/// one row. dx may be dy or x. `dbias` may be float beside 16-bit matrices.
template <class F, class T, class Sum, class... In>
void bias_backward(F f, const View<T>& dx, const View<Sum>& dbias, const View<In>&... dy_x_bias) {
  static_assert(sizeof...(In) == 3, "hl: bias_backward takes f, dx, dbias, dy, x and bias");
  static_assert(is_element_v<T> && (std::is_same_v<const In, const T> && ...),
                "hl: dx must not be const, and dy, x and bias must have its element type");
  static_assert(std::is_same_v<Sum, T> || std::is_same_v<Sum, compute_t<T>>,
                "hl: dbias must have the element type of dx, or float if that has 16 bits");
  constexpr const char* kFunction = "hl::bias_backward";
  const auto run = [&](auto engine) {
    const detail::ArgumentNames* names = detail::kBiasNames;
    const detail::Argument arguments[] = {detail::argument_of(dx, *names++),
                                          detail::argument_of(dbias, *names++),
                                          detail::argument_of(dy_x_bias, *names++)...};
    BiasBackward<F> op{{f}};
    detail::run_bias_backward<decltype(engine), T>(
        op, detail::lay_out_bias_backward(kFunction, arguments));
  };
  detail::on_device_of(kFunction, run, dx, dbias, dy_x_bias...);
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl
