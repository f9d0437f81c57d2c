// Makes subjects of an apply functor, whose reference is its own formula in a wider type.
#pragma once

#include <tuple>

#include "hl/core/dtype.h"
#include "hl/core/traits.h"
#include "hl/parity/checks.h"
#include "hl/runtime/scope.h"
#include "hl_matrix_apply.cuh"

namespace hl::parity {

using detail::TypeList;

// nvcc also instantiates a functor for the GPU, which has no long double.
#ifdef __CUDA_ARCH__
using Widest = double;
#else
using Widest = long double;
#endif

template <class T, class C = compute_t<T>>
using wider_t = std::conditional_t<std::is_integral_v<C>, C,
                                   std::conditional_t<std::is_same_v<C, float>, double, Widest>>;

/// The element types that a functor computing in T serves. `void` stands for a templated one.
template <class T>
struct ServedBy {
  using type = TypeList<T>;
};
template <>
struct ServedBy<float> {
  using type = TypeList<float, half, bfloat16>;
};
template <>
struct ServedBy<void> {
  using type = TypeList<float, double, half, bfloat16>;
};

/// The types that the user listed, or else all that are served.
template <class Computed, class... Listed>
using types_t = std::conditional_t<sizeof...(Listed) == 0, typename ServedBy<Computed>::type,
                                   TypeList<Listed...>>;

/// The bare type of parameter `Index` of a functor that is no template; else void.
template <class Op, size_t Index, class Params = typename detail::PlainParams<Op>::type>
struct ParameterOf {
  using type = void;
};
template <class Op, size_t Index, class... Param>
struct ParameterOf<Op, Index, TypeList<Param...>> {
  using type = std::decay_t<std::tuple_element_t<Index, std::tuple<Param...>>>;
};
template <class Op, size_t Index = 0>
using parameter_t = typename ParameterOf<Op, Index>::type;

template <class... T, class Body>
void for_each_of(TypeList<T...> /*types*/, Body body) {
  (body(T{}), ...);
}

template <class T>
View<T> typed(const hl_view& view, const Device& device) {
  return {static_cast<T*>(view.data), view.rows, view.cols, view.ld, device.place()};
}

// For a functor whose parameters cannot be read: the fewest values that it takes.
template <class Op, class C, class... Given>
auto fewest_operands() {
  if constexpr (sizeof...(Given) > 0 && std::is_invocable_v<Op&, Given&...>) {
    return TypeList<Given...>{};
  } else if constexpr (sizeof...(Given) < detail::kMaxOperands) {
    return fewest_operands<Op, C, C, Given...>();
  } else {
    static_assert(detail::kNever<Op>, "hl: an apply functor must take from 1 to 16 values");
  }
}

template <class Op, class C, class... Param>
auto bare_operands(TypeList<Param...>* /*params*/) {
  if constexpr (sizeof...(Param) < detail::kMaxOperands) {
    return TypeList<std::decay_t<Param>...>{};
  } else {
    return fewest_operands<Op, C>();
  }
}
template <class Op, class C>
auto bare_operands(void* /*unknown*/) {
  return fewest_operands<Op, C>();
}

template <class Op, class C, size_t... I>
auto operands_of(std::index_sequence<I...> /*most*/) {
  using Params =
      decltype(detail::find_params<Op,
                                   std::conditional_t<(I < detail::kMaxOperands), C, void>...>());
  return bare_operands<Op, C>(Params{});
}

/// The types of the values that Op takes, where its template parameters, if any, are C.
template <class Op, class C>
using operands_t = decltype(operands_of<Op, C>(std::make_index_sequence<detail::kMaxOperands>{}));

inline namespace HL_COMPILER_NAMESPACE {

#ifdef __CUDACC__
inline constexpr bool kCompiledForGpu = true;
#else
inline constexpr bool kCompiledForGpu = false;
#endif

template <class Op, class... T, class... Wide, size_t... I>
Subject subject_of(const std::string& name, const Op& op, TypeList<T...> /*elements*/,
                   TypeList<Wide...> /*for the reference*/,
                   std::index_sequence<I...> /*positions*/) {
  using Roles = detail::Roles<Op, T...>;
  Subject subject;
  subject.name = name;
  subject.operands = {
      {std::string(1, 'A' + I), dtype_of<T>, Roles::of(I) != detail::Role::input}...};
  subject.runs_on_gpu = kCompiledForGpu;
  subject.run = [op](const Device& device, const hl_view* views) {
    const detail::ContextScope scope("hl::parity", *device.context());
    hl::apply(op, typed<T>(views[I], device)...);
  };
  subject.exact = [op = op](Values& values) mutable {
    std::tuple<Wide...> wide(values[I]...);
    op(std::get<I>(wide)...);
    ((values[I] = std::get<I>(wide)), ...);
    return Real{0};
  };
  return subject;
}

// A parameter that is not of the type being swept keeps its own.
template <class T, class Op, class... Param>
Subject subject_of(const std::string& name, const Op& op, TypeList<Param...> /*params*/) {
  return subject_of(
      name, op, TypeList<std::conditional_t<std::is_same_v<Param, compute_t<T>>, T, Param>...>{},
      operands_t<Op, wider_t<T>>{}, std::index_sequence_for<Param...>{});
}

/// `op` on elements of type T.
template <class T, class Op>
Subject apply_subject(const std::string& name, const Op& op) {
  return subject_of<T>(name, op, operands_t<Op, compute_t<T>>{});
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl::parity
