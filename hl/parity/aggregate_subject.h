// Makes subjects of an aggregate. Its reference adds the values one after another, in a wider type
// if it can, and so does not rely on merge().
#pragma once

#include <cmath>

#include "hl/parity/functor_subject.h"

namespace hl::parity {

template <class Agg, class State>
HL_HOST_DEVICE auto finish(Agg& agg, State state, [[maybe_unused]] int count) {
  if constexpr (detail::kCompiles<detail::finish_t, Agg, State, int>) {
    return agg.finish(state, count);
  } else if constexpr (detail::kCompiles<detail::finish_t, Agg, State>) {
    return agg.finish(state);
  } else {
    return state;
  }
}

template <class Map>
inline constexpr int kMapInputs = std::is_invocable_v<Map&, float&> ? 1 : 2;

/// `values` are as for Subject::exact.
template <class T, class Agg, class Map>
auto fold(Agg agg, Map map, const Values& values) {
  constexpr int kInputs = kMapInputs<Map>;
  const auto mapped = [&](int index) {
    T inputs[] = {static_cast<T>(values[1 + index * kInputs]),
                  static_cast<T>(values[(index + 1) * kInputs])};
    if constexpr (kInputs == 1) {
      return map(inputs[0]);
    } else {
      return map(inputs[0], inputs[1]);
    }
  };
  using Value = decltype(mapped(0));
  auto state = [&] {
    if constexpr (detail::kCompiles<detail::plain_init_t, Agg>) {
      return agg.init();
    } else {
      return agg.template init<Value>();
    }
  }();
  const int count = static_cast<int>(values.size()) / kInputs - (kInputs == 1 ? 1 : 0);
  for (int index = 0; index < count; ++index) {
    Value value = mapped(index);
    if constexpr (detail::kCompiles<detail::call_t, Agg, decltype(state), Value, int>) {
      state = agg(state, value, index);
    } else {
      state = agg(state, value);
    }
  }
  return finish(agg, state, count);
}

template <class T, class Agg, class Map>
using result_t = decltype(fold<T>(std::declval<Agg>(), std::declval<Map>(), Values{}));

/// The type that an aggregate and its map compute in, if either is no template; else void.
template <class Agg, class Map>
auto fixed_type_of() {
  if constexpr (!std::is_void_v<parameter_t<Map>>) {
    return parameter_t<Map>{};
  } else if constexpr (!std::is_void_v<parameter_t<Agg>>) {
    return parameter_t<Agg, 1>{};
  } else if constexpr (detail::kCompiles<detail::plain_init_t, Agg>) {
    using State = std::decay_t<detail::plain_init_t<Agg>>;
    return std::conditional_t<is_element_v<State>, State, float>{};
  }
}

struct AnyNumber {
  template <class T>
  operator T() const;
};
template <class Struct, class... Field>
using braced_t = decltype(Struct{std::declval<Field>()...});

template <class Struct, class... Field>
constexpr int field_count() {
  if constexpr (detail::kCompiles<braced_t, Struct, AnyNumber, Field...>) {
    return field_count<Struct, AnyNumber, Field...>();
  } else {
    return sizeof...(Field);
  }
}

/// An aggregate whose result is a struct, cut down to one field of it.
template <class Agg, int Index, int Count>
struct OneField : Agg {
  template <class State>
  HL_HOST_DEVICE auto finish(State state, int count) {
    return pick(parity::finish<Agg>(*this, state, count));
  }

 private:
  template <int Skipped, class First, class... Rest>
  HL_HOST_DEVICE static auto nth([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
    if constexpr (Skipped == 0) {
      return first;
    } else {
      return nth<Skipped - 1>(rest...);
    }
  }

  template <class Struct>
  HL_HOST_DEVICE static auto pick(Struct result) {
    static_assert(Count >= 2 && Count <= 4,
                  "hl: the parity kit takes a result that is a number, or a struct of 2 to 4");
    if constexpr (Count == 2) {
      const auto [a, b] = result;
      return nth<Index>(a, b);
    } else if constexpr (Count == 3) {
      const auto [a, b, c] = result;
      return nth<Index>(a, b, c);
    } else {
      const auto [a, b, c, d] = result;
      return nth<Index>(a, b, c, d);
    }
  }
};

inline namespace HL_COMPILER_NAMESPACE {

template <class T, detail::Axis kAxis, class Agg, class Map>
Subject aggregate_subject(const std::string& name, const Agg& agg, const Map& map) {
  constexpr bool kWhole = std::is_integral_v<result_t<compute_t<T>, Agg, Map>>;
  using Dst = std::conditional_t<kWhole, int, std::conditional_t<std::is_integral_v<T>, double, T>>;
  // In a wider type, values that tie in the op's own would not, and an index would differ.
  constexpr bool kWidens = std::is_void_v<decltype(fixed_type_of<Agg, Map>())> && !kWhole;
  using Wide = std::conditional_t<kWidens, wider_t<T>, compute_t<T>>;
  Subject subject;
  subject.name = name + (kAxis == detail::Axis::row ? " by row" : " by column");
  subject.axis = kAxis;
  subject.operands = {{"dst", dtype_of<Dst>, true}, {"A", dtype_of<T>}, {"B", dtype_of<T>}};
  subject.operands.resize(1 + kMapInputs<Map>);
  subject.runs_on_gpu = kCompiledForGpu;
  subject.run = [agg = agg, map = map](const Device& device, const hl_view* views) mutable {
    const detail::ContextScope scope("hl::parity", *device.context());
    const auto reduce = [&](auto... inputs) {
      saver::assign saver;
      detail::reduce<kAxis>("hl::parity", agg, map, saver, typed<Dst>(views[0], device),
                            typed<const T>(views[inputs], device)...);
    };
    if constexpr (kMapInputs<Map> == 1) {
      reduce(1);
    } else {
      reduce(1, 2);
    }
  };
  subject.exact = [agg, map](Values& values) {
    values[0] = fold<Wide>(agg, map, values);
    if (kWhole || !std::isfinite(values[0])) return Real{0};
    const auto steps = static_cast<Real>(values.size());
    return steps * std::numeric_limits<Wide>::epsilon() / 2 * std::fabs(values[0]);
  };
  return subject;
}

template <class T, class Agg, class Map>
void add_aggregate(std::vector<Subject>& subjects, const std::string& name, const Agg& agg,
                   const Map& map);

template <class T, class Agg, class Map, int... Field>
void add_fields(std::vector<Subject>& subjects, const std::string& name, const Agg& agg,
                const Map& map, std::integer_sequence<int, Field...> /*fields*/) {
  (add_aggregate<T>(subjects, detail::text(name, ", field ", Field, ","),
                    OneField<Agg, Field, sizeof...(Field)>{agg}, map),
   ...);
}

/// By row and by column, on elements of type T.
template <class T, class Agg, class Map>
void add_aggregate(std::vector<Subject>& subjects, const std::string& name, const Agg& agg,
                   const Map& map) {
  using Result = result_t<compute_t<T>, Agg, Map>;
  if constexpr (std::is_arithmetic_v<Result>) {
    subjects.push_back(aggregate_subject<T, detail::Axis::row>(name, agg, map));
    subjects.push_back(aggregate_subject<T, detail::Axis::column>(name, agg, map));
  } else {
    add_fields<T>(subjects, name, agg, map,
                  std::make_integer_sequence<int, field_count<Result>()>{});
  }
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl::parity
