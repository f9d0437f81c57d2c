// Reads from an apply functor's parameter types which operands it writes.
#pragma once

#include "hl/core/choice.h"
#include "hl/core/element.h"

namespace hl::detail {

enum class Role : char {
  input,         // Never stored.
  output,        // Always stored; the compiler drops its load if the functor does not read it.
  maybe_output,  // Stored where the functor changed it. Right for any parameter, but slower.
};

template <class... T>
struct TypeList {};

// Declared only, to name the parameters of a call operator.
template <class Result, class Class, class... Param>
HL_HOST_DEVICE TypeList<Param...> params_of(Result (Class::*)(Param...) const);
template <class Result, class Class, class... Param>
HL_HOST_DEVICE TypeList<Param...> params_of(Result (Class::*)(Param...));

template <class Op, class = void>
struct PlainParams {
  using type = void;
};
template <class Op>
struct PlainParams<Op, stl::void_t<decltype(params_of(&Op::operator()))>> {
  using type = decltype(params_of(&Op::operator()));
};

// Naming the template arguments, rather than trying calls, turns `auto&&` into `float&&`, and so
// tells it from `const auto&` without compiling the body for a const argument.
template <class Op, class Arguments, class = void>
struct TemplateParams {
  using type = void;
};
template <class Op, class... A>
struct TemplateParams<Op, TypeList<A...>,
                      stl::void_t<decltype(params_of(&Op::template operator()<A...>))>> {
  using type = decltype(params_of(&Op::template operator()<A...>));
};

// Finds the parameters with the longest prefix of the operand types that the template accepts.
template <class Op, class... Taken>
HL_HOST_DEVICE auto longest_prefix_params(TypeList<Taken...> /*taken*/, TypeList<> /*rest*/) {
  return static_cast<typename TemplateParams<Op, TypeList<Taken...>>::type*>(nullptr);
}
template <class Op, class... Taken, class Next, class... Rest>
HL_HOST_DEVICE auto longest_prefix_params(TypeList<Taken...> taken,
                                          TypeList<Next, Rest...> /*rest*/) {
  using Longer =
      decltype(longest_prefix_params<Op>(TypeList<Taken..., Next>{}, TypeList<Rest...>{}));
  if constexpr (stl::is_same_v<Longer, void*>) {
    return longest_prefix_params<Op>(taken, TypeList<>{});
  } else {
    return Longer{};
  }
}

// Op with one more template like its own. An overload that is no template still wins the call.
template <class Op, class... Param>
struct WithRival : Op {
  using Op::operator();
  template <class = void>
  HL_HOST_DEVICE WithRival* operator()(
      stl::conditional_t<stl::is_rvalue_reference_v<Param>, Param&, Param>...) const;
};

template <class Rival, class Compute, class = void>
inline constexpr bool kOverloadWins = false;
template <class Rival, class... Compute>
inline constexpr bool kOverloadWins<
    Rival, TypeList<Compute...>,
    stl::enable_if_t<
        !stl::is_same_v<decltype(stl::declval<Rival&>()(stl::declval<Compute&>()...)), Rival*>>> =
    true;

template <class Op, class Compute, class... Param>
HL_HOST_DEVICE auto unless_overloaded(TypeList<Param...>* params) {
  // A final class cannot be asked, so it may have such an overload.
  using Rival = stl::conditional_t<stl::is_final_v<Op>, TypeList<>, WithRival<Op, Param...>>;
  constexpr bool kUnknown = stl::is_final_v<Op> || kOverloadWins<Rival, Compute>;
  return static_cast<stl::conditional_t<kUnknown, void*, decltype(params)>>(params);
}
template <class Op, class Compute>
HL_HOST_DEVICE void* unless_overloaded(void* unknown) {
  return unknown;
}

// A pointer to the TypeList of Op's parameters; void* if they cannot be told, as with overloads.
template <class Op, class... Compute>
HL_HOST_DEVICE auto find_params() {
  using Plain = typename PlainParams<Op>::type;
  if constexpr (stl::is_void_v<Plain>) {
    return unless_overloaded<Op, TypeList<Compute...>>(
        longest_prefix_params<Op>(TypeList<>{}, TypeList<Compute...>{}));
  } else {
    return static_cast<Plain*>(nullptr);
  }
}

// A class taken by value is not an input: it may wrap a reference.
template <class Param, class Bare = stl::remove_reference_t<Param>>
inline constexpr bool kIsInput =
    stl::is_arithmetic_v<Bare> && (!stl::is_reference_v<Param> || stl::is_const_v<Bare>);

template <class Param>
inline constexpr bool kIsOutput =
    stl::is_lvalue_reference_v<Param> && !stl::is_const_v<stl::remove_reference_t<Param>>;

template <class Op, class = void>
inline constexpr bool kAlwaysWrites = false;
template <class Op>
inline constexpr bool kAlwaysWrites<Op, stl::enable_if_t<Op::always_writes>> = true;

// Whether Op never reads what its one operand held.
template <class Op, class = void>
inline constexpr bool kOnlyWrites = false;
template <class Op>
inline constexpr bool kOnlyWrites<Op, stl::enable_if_t<Op::only_writes>> = true;

// Bit i of each mask stands for operand i.
template <class Op, int Count, class Params, class = void>
struct RoleMasks {
  static constexpr uint32_t inputs = 0;
  static constexpr uint32_t outputs = 0;
};

template <class... Bit>
HL_HOST_DEVICE constexpr uint32_t mask_of(Bit... bits) {
  uint32_t mask = 0;
  int position = 0;
  ((mask |= static_cast<uint32_t>(bits) << position++), ...);
  return mask;
}

template <class Op, int Count, class... Param>
struct RoleMasks<Op, Count, TypeList<Param...>*, stl::enable_if_t<sizeof...(Param) == Count>> {
  static constexpr uint32_t inputs = mask_of(kIsInput<Param>...);
  static constexpr uint32_t outputs =
      inputs != 0 || kAlwaysWrites<Op> ? mask_of(kIsOutput<Param>...) : 0;
};

/// The roles of a call whose functor is known to take its outputs first.
template <int Outputs>
struct OutputsFirst {
  static constexpr bool only_writes = true;
  HL_HOST_DEVICE static constexpr Role of(int operand) {
    return operand < Outputs ? Role::output : Role::input;
  }
};

/// What Op does with each of the operands, which are stored as T...
template <class Op, class... T>
struct Roles
    : RoleMasks<Op, sizeof...(T), decltype(find_params<typical_t<Op>, compute_t<T>...>())> {
  static constexpr bool only_writes = kOnlyWrites<Op>;

  HL_HOST_DEVICE static constexpr Role of(int operand) {
    if (((Roles::inputs >> operand) & 1U) != 0) return Role::input;
    return ((Roles::outputs >> operand) & 1U) != 0 ? Role::output : Role::maybe_output;
  }
};

}  // namespace hl::detail
