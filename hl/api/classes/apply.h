// hl::apply and the aggregates on the classes: the calls on views, in the first operand's context.
#pragma once

#include "hl/api/classes/operand.h"
#include "hl/runtime/scope.h"
#include "hl_activation.h"

namespace hl {
namespace detail {

template <class T>
std::true_type is_matrix(const MatrixView<T>*);
std::false_type is_matrix(...);

template <class... M>
using if_matrices_t =
    std::enable_if_t<(decltype(is_matrix(std::declval<std::decay_t<M>*>()))::value && ...)>;

/// Calls run(views...) as an op of the context. A recording keeps a copy of `run`.
template <class Run, class... T>
void run_as_op(const char* function, hl_context* context, const Run& run, View<T>... views) {
  OpScope scope(function, *context);
  run(views...);
  scope.finish([&] { return (argument_of(views, kViewNames[0]).bytes() + ...); });
  if (scope.recorded()) {
    scope.keep([=] { run_as_op(function, context, run, views...); },
               {static_cast<const void*>(views.data)...});
  }
}

/// The same, on the matrices' views.
template <class Run, size_t... I, class... M>
void in_context_of(const char* function, OpKind kind, Run run, std::index_sequence<I...> /*all*/,
                   M&... matrices) {
  Operand given[] = {Operand(matrices)...};
  Operand* const all[] = {&given[I]...};
  const Operands operands(function, kind, kViewNames, all);
  run_as_op(function, operands.context(), run,
            decltype(matrices.view()){matrices.data(), given[I].view.rows, given[I].view.cols,
                                      given[I].view.ld, matrices.view().place}...);
  operands.finish();
}

}  // namespace detail

inline namespace HL_COMPILER_NAMESPACE {

template <class Op, class... M, class = detail::if_matrices_t<M...>>
void apply(Op op, M&&... matrices) {
  detail::in_context_of(
      "hl::apply", detail::OpKind::elementwise, [=](auto... views) { hl::apply(op, views...); },
      std::index_sequence_for<M...>{}, matrices...);
}

template <class F, class... M, class = detail::if_matrices_t<M...>>
void bias_backward(F f, M&&... matrices) {
  detail::in_context_of(
      "hl::bias_backward", detail::OpKind::map_and_sum,
      [=](auto... views) { hl::bias_backward(f, views...); }, std::index_sequence_for<M...>{},
      matrices...);
}

#define HL_DEFINE_AGGREGATE(name, kind)                                                        \
  template <class Agg, class Op, class Saver, class... M, class = detail::if_matrices_t<M...>> \
  void name(Agg agg, Op op, Saver saver, M&&... matrices) {                                    \
    detail::in_context_of(                                                                     \
        "hl::" #name, detail::OpKind::kind,                                                    \
        [=](auto... views) { hl::name(agg, op, saver, views...); },                            \
        std::index_sequence_for<M...>{}, matrices...);                                         \
  }
HL_DEFINE_AGGREGATE(reduce_rows, by_row)
HL_DEFINE_AGGREGATE(reduce_columns, by_column)
HL_DEFINE_AGGREGATE(reduce_all, whole)
#undef HL_DEFINE_AGGREGATE

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl
