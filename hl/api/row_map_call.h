// What hl::map_rows and the C functions on the same engine share: check the call, run the engine.
#pragma once

#include "hl/api/row_marks.h"
#include "hl/cpu/row_map.h"
#include "hl_matrix_apply.cuh"

#ifdef __CUDACC__
#include "hl/cuda/row_map.cuh"
#endif

namespace hl::detail {

template <class>
inline constexpr bool kIsView = false;
template <class T>
inline constexpr bool kIsView<View<T>> = true;

/// Whether the store functor can be called with output number Rvalue, if there is one, as an
/// rvalue.
template <class Program, int Rvalue, int... Output, int... Other>
constexpr bool can_store(std::integer_sequence<int, Output...> /*outputs*/,
                         std::integer_sequence<int, Other...> /*inputs*/) {
  return std::is_invocable_v<
      decltype(Program::storer)&,
      std::conditional_t<Output == Rvalue, compute_t<typename Program::template Stored<Output>>,
                         compute_t<typename Program::template Stored<Output>>&>...,
      const typename Program::Result&,
      const compute_t<typename Program::template Stored<Program::kLoadedEnd + Other>>&...>;
}

template <class Program, int... Output>
constexpr void check_store(std::integer_sequence<int, Output...> outputs) {
  constexpr typename Program::OtherInputs kOthers{};
  static_assert(
      can_store<Program, -1>(decltype(outputs){}, kOthers),
      "hl: the store functor must take each output by T&, then the result, and then the inputs "
      "that the load functor left, which it cannot write; a further output needs hl::also()");
  static_assert(!(can_store<Program, Output>(decltype(outputs){}, kOthers) || ...),
                "hl: the store functor must take each output by T&, not by value or T&&");
}

template <class... Operand, class Engine, class Load, class Op, class Store>
void run_row_map(Engine engine, const char* function, const Argument* arguments, int ignored_label,
                 const Load& load, const Op& op, const Store& store) {
  using Operands = RowOperands<Operand...>;
  constexpr int kLoaded = count_loaded<Load, Operands>();
  static_assert(kLoaded > 0,
                "hl: the load functor must take one value for each of the first inputs, which it "
                "cannot write");
  const auto chain = as_chain(op);
  using Program = decltype(row_program<Operands>(load, chain.first, chain.second, store));
  check_store<Program>(typename Program::Outputs{});
  static constexpr RowUse kUses[] = {Operand::kUse...};
  using T = typename Operands::template Stored<Operands::first_per_element()>;
  const RowMapLayout layout = lay_out_row_map(
      function, {dtype_of<T>, Operands::kCount, Operands::kOutputs + kLoaded, kUses}, arguments,
      ignored_label);
  if (layout.empty()) return zero_outputs(engine, layout);
  reduce_and_map(engine, Operands{}, load, chain, store, layout);
}

template <size_t Position, class Mark>
struct GivenRowOperand {
  static constexpr RowUse kUse = Position == 0 ? as_output(Mark::kUse) : Mark::kUse;
  using Pointee = std::remove_pointer_t<decltype(std::decay_t<decltype(Mark::matrix)>::data)>;
  using Stored = std::remove_const_t<Pointee>;
  static_assert(!is_written(kUse) || !std::is_const_v<Pointee>, "hl: an output must not be const");
  static_assert(kUse != RowUse::labels || std::is_same_v<Stored, int>, "hl: labels must be int");

  template <class T>
  static constexpr bool kFits =
      std::is_same_v<Stored, T> ||
      (!is_per_element(kUse) && std::is_same_v<Stored, compute_t<T>>) ||
      (!is_per_element(kUse) && kUse != RowUse::column_sums && std::is_same_v<Stored, int>);

  template <class T>
  using Beside = RowOperand<kUse, std::conditional_t<std::is_same_v<Stored, int>, int, T>>;
};

template <class Engine, class Load, class Op, class Store, size_t... I, class... Mark>
void map_marked_rows(Engine engine, const Load& load, const Op& op, const Store& store,
                     std::index_sequence<I...> /*positions*/, const Mark&... marks) {
  using Given = RowOperands<GivenRowOperand<I, Mark>...>;
  static_assert(NotDeviceLambda<Load>::value && NotDeviceLambda<Store>::value);
  static_assert(sizeof...(I) <= kMaxOperands, "hl: a functor takes at most 16 operands");
  static_assert(Given::template kHas<RowUse::input>, "hl: map_rows needs a matrix as an input");
  static_assert(((is_written(GivenRowOperand<I, Mark>::kUse) == (I < Given::kOutputs)) && ...) &&
                    Given::kOutputs > 0,
                "hl: the outputs must come first");
  static_assert((0 + ... + (Mark::kUse == RowUse::labels ? 1 : 0)) <= 1,
                "hl: map_rows takes one labels()");
  using T = typename Given::template Stored<Given::first_per_element()>;
  static_assert(is_element_v<T> && !std::is_same_v<T, int> &&
                    (GivenRowOperand<I, Mark>::template kFits<T> && ...),
                "hl: the matrices must share one floating type; per_row() and column_sums() may "
                "also be float beside 16 bits, and per_row() int");
  check_recordable("hl::map_rows", Engine::kPlace);
  const Argument arguments[] = {argument_of(marks.matrix, kViewNames[I])...};
  run_row_map<typename GivenRowOperand<I, Mark>::template Beside<T>...>(
      engine, "hl::map_rows", arguments, (0 + ... + marks.ignored_label), load, op, store);
}

}  // namespace hl::detail
