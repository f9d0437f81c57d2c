// The op table as calls on the classes: hl::name(out, ...) is hl_name(ctx, out, ...) of hl.h, in
// the output's context.
#pragma once

#include "hl/api/classes/operand.h"
#include "hl/ops/activation_choice.h"
#include "hl/ops/aggregate.h"

#define HL_OUT_PARAMETER(name) Out name
#define HL_ALSO_PARAMETER(name) , Out name
#define HL_IN_PARAMETER(name) , In name
#define HL_ARG_WITH_DEFAULT(type, name, fallback) , detail::parameter_t<type> name fallback
#define HL_OPERAND(name) &name,
#define HL_VIEW_OF(name) , name.view

#define HL_DEFINE_CALL(name, kind, parameters, ...)                                              \
  inline void name(                                                                              \
      parameters(HL_OUT_PARAMETER, HL_ALSO_PARAMETER, HL_IN_PARAMETER, HL_ARG_WITH_DEFAULT)) {   \
    static constexpr detail::ArgumentNames kNames[] = {                                          \
        parameters(HL_NAMES_OF, HL_NEXT_NAMES_OF, HL_NEXT_NAMES_OF, HL_NOTHING)};                \
    detail::Operand* const all[] = {parameters(HL_OPERAND, HL_OPERAND, HL_OPERAND, HL_NOTHING)}; \
    const detail::Operands operands("hl_" #name, detail::OpKind::kind, kNames, all);             \
    detail::check(hl_##name(operands.context()                                                   \
                                parameters(HL_VIEW_OF, HL_VIEW_OF, HL_VIEW_OF, HL_ARG_NAME)));   \
    operands.finish();                                                                           \
  }

// An all_ op without its output returns the result to the host: a double, or an index.
#define HL_ALL_BUT_FIRST(...) HL_ALL_BUT_FIRST_(__VA_ARGS__)
#define HL_ALL_BUT_FIRST_(first, ...) __VA_ARGS__
#define HL_DEFINE_VALUE(name, kind, ...) HL_DEFINE_VALUE_##kind(name, __VA_ARGS__)
#define HL_DEFINE_VALUE_by_row(...)
#define HL_DEFINE_VALUE_by_column(...)
#define HL_DEFINE_VALUE_whole(name, parameters, agg, ...)                                       \
  inline auto name(HL_ALL_BUT_FIRST(                                                            \
      parameters(HL_OUT_PARAMETER, HL_ALSO_PARAMETER, HL_IN_PARAMETER, HL_ARG_WITH_DEFAULT))) { \
    const detail::Operand* const inputs[] = {                                                   \
        parameters(HL_NOTHING, HL_OPERAND, HL_OPERAND, HL_NOTHING)};                            \
    return detail::value_of<decltype(agg)>(*inputs[0], [&](Out out) {                           \
      name(parameters(HL_FIRST_NAME, HL_NEXT_NAME, HL_NEXT_NAME, HL_ARG_NAME));                 \
    });                                                                                         \
  }

namespace hl {
namespace detail {

/// An integer parameter that takes no fraction. Otherwise rand_bernoulli(mask, seed, 0.9) would
/// compile, with 0.9 as its offset.
template <class T>
struct WholeNumber {
  template <class U, class = std::enable_if_t<std::is_integral_v<U> || std::is_enum_v<U>>>
  WholeNumber(U given) : value(static_cast<T>(given)) {}
  operator T() const { return value; }

  T value;
};

template <class T>
using parameter_t =
    std::conditional_t<std::is_integral_v<T>, WholeNumber<T>,
                       std::conditional_t<std::is_same_v<T, hl_activation>, Activation, T>>;

template <class Agg, class Reduce>
auto value_of(const Operand& input, Reduce reduce) {
  const auto fetch = [&](auto element) {
    Matrix<decltype(element)> result(1, 1, Device::borrow(input.context), Contents::uninitialized);
    reduce(result);
    return result.at(0, 0);
  };
  if constexpr (kGivesIndex<Agg>) {
    return fetch(int{});
  } else {
    return input.view.dtype == HL_F64 ? fetch(double{}) : fetch(float{});
  }
}

}  // namespace detail

HL_OPS(HL_DEFINE_CALL)
HL_SUM_OPS(HL_DEFINE_VALUE)
HL_EXTREME_OPS(HL_DEFINE_VALUE)
HL_SPREAD_OPS(HL_DEFINE_VALUE)

/// The activation of that name, such as "elu", with its usual parameters.
inline Activation activation_named(const std::string& name) {
  hl_activation f{};
  detail::check(hl_activation_named(&f, name.c_str()));
  return f;
}

HL_API void clip_by_global_norm(Out norm, const std::vector<Out>& matrices, double max_norm);

// In place and element by element, with a matrix, a vector or a number.
#define HL_DEFINE_OPERATOR(sign, name)                      \
  inline void operator sign(Out a, In b) { name(a, a, b); } \
  inline void operator sign(Out a, double b) { name##_scalar(a, a, b); }
HL_DEFINE_OPERATOR(+=, add)
HL_DEFINE_OPERATOR(-=, subtract)
HL_DEFINE_OPERATOR(*=, multiply)
HL_DEFINE_OPERATOR(/=, divide)

}  // namespace hl

#undef HL_DEFINE_OPERATOR
#undef HL_DEFINE_VALUE_whole
#undef HL_DEFINE_VALUE_by_column
#undef HL_DEFINE_VALUE_by_row
#undef HL_DEFINE_VALUE
#undef HL_ALL_BUT_FIRST_
#undef HL_ALL_BUT_FIRST
#undef HL_DEFINE_CALL
#undef HL_VIEW_OF
#undef HL_OPERAND
#undef HL_ARG_WITH_DEFAULT
#undef HL_IN_PARAMETER
#undef HL_ALSO_PARAMETER
#undef HL_OUT_PARAMETER
