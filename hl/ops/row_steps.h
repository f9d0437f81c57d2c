// A row op is one step or a chain of two. A step is an aggregate with one more member:
// map(value, result) turns each of the row's values into its next, given the row's result.
#pragma once

#include "hl/ops/aggregation.h"

namespace hl {
namespace row {

/// Second runs on what First has mapped. A long row is cut into pieces, each of which runs both
/// aggregates on its own, so Second must have rebase(state, from, to, count): the state that its
/// `count` values would have led to, had First's result been `to` and not `from`.
template <class First, class Second>
struct chain {
  First first;
  Second second;
};
template <class First, class Second>
chain(First, Second) -> chain<First, Second>;

}  // namespace row

namespace detail {

template <class Step>
using costly_map_t = stl::enable_if_t<Step::costly_map>;

/// An Aggregation, and the map that follows it.
template <class Step, class Value>
struct RowStep : Aggregation<Step, Value> {
  using Result = decltype(stl::declval<Aggregation<Step, Value>&>().finish(
      stl::declval<typename Aggregation<Step, Value>::State>(), 0));
  using Mapped = stl::decay_t<decltype(stl::declval<Step&>().map(stl::declval<Value&>(),
                                                                 stl::declval<Result&>()))>;
  static constexpr bool kCostlyMap = kCompiles<costly_map_t, Step>;

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER Mapped map(Value value, Result result) {
    return this->agg.map(value, result);
  }
};

/// Takes the first place in a row op of one step. The engines skip it.
struct NoStep {
  HL_HOST_DEVICE int init() const { return 0; }
  template <class Value>
  HL_HOST_DEVICE int operator()(int state, Value /*value*/) const {
    return state;
  }
  template <class Value>
  HL_HOST_DEVICE Value map(Value value, int /*result*/) const {
    return value;
  }
};

/// Both steps, as one aggregate over the pieces of a row.
template <class FirstStep, class SecondStep, class Value>
struct RowSteps {
  using First = RowStep<FirstStep, Value>;
  using Second = RowStep<SecondStep, typename First::Mapped>;
  static constexpr bool kHasFirst = !stl::is_same_v<FirstStep, NoStep>;

  struct State {
    typename First::State first;
    typename Second::State second;
    int count;
  };

  First first;
  Second second;

  HL_HOST_DEVICE HL_INLINE State init() { return {first.init(), second.init(), 0}; }

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER State merge(State a, State b) {
    if (b.count == 0) return a;
    if (a.count == 0) return b;
    State both{a.first, a.second, a.count + b.count};
    if constexpr (kHasFirst) {
      both.first = first.merge(a.first, b.first);
      const auto to = first.finish(both.first, both.count);
      a.second = second.agg.rebase(a.second, first.finish(a.first, a.count), to, a.count);
      b.second = second.agg.rebase(b.second, first.finish(b.first, b.count), to, b.count);
    }
    both.second = second.merge(a.second, b.second);
    return both;
  }
};

template <class First, class Second>
HL_HOST_DEVICE row::chain<First, Second> chain_in(const row::chain<First, Second>& op) {
  return op;
}
template <class Op>
using chain_in_t = decltype(chain_in(stl::declval<Op&>()));

template <class Op>
HL_HOST_DEVICE auto as_chain(const Op& op) {
  if constexpr (kCompiles<chain_in_t, Op>) {
    return chain_in(op);
  } else {
    return row::chain<NoStep, Op>{{}, op};
  }
}

}  // namespace detail
}  // namespace hl
