// Gives an aggregate the four steps that the engines call, whichever optional members it has.
#pragma once

#include "hl/core/element.h"
#include "hl/core/traits.h"

namespace hl::detail {

inline constexpr int kMaxStateBytes = 64;

template <class Agg>
using plain_init_t = decltype(stl::declval<Agg&>().init());
template <class Agg, class Value>
using typed_init_t = decltype(stl::declval<Agg&>().template init<Value>());
template <class Agg, class State>
using merge_t =
    decltype(stl::declval<Agg&>().merge(stl::declval<State&>(), stl::declval<State&>()));
template <class Agg, class... Argument>
using finish_t = decltype(stl::declval<Agg&>().finish(stl::declval<Argument&>()...));
// The braces refuse a parameter that would narrow the count.
template <class Agg, class State>
using long_finish_t =
    decltype(stl::declval<Agg&>().finish(stl::declval<State&>(), {stl::declval<int64_t>()}));

template <class Agg, class Value, bool Plain = kCompiles<plain_init_t, Agg>>
struct StateOf {
  using type = plain_init_t<Agg>;
};
template <class Agg, class Value>
struct StateOf<Agg, Value, false> {
  using type = typed_init_t<Agg, Value>;
};

template <class Agg, class Added>
struct Aggregation {
  using Value = Added;
  using State = stl::decay_t<typename StateOf<Agg, Value>::type>;

  static constexpr bool kPlainInit = kCompiles<plain_init_t, Agg>;
  static constexpr bool kWantsIndex = kCompiles<call_t, Agg, State, Value, int>;
  static constexpr bool kHasMerge = kCompiles<merge_t, Agg, State>;
  static constexpr bool kFinishWantsCount = kCompiles<finish_t, Agg, State, int>;
  static constexpr bool kHasFinish = kFinishWantsCount || kCompiles<finish_t, Agg, State>;
  static constexpr bool kCountsInInt =
      kWantsIndex || (kFinishWantsCount && !kCompiles<long_finish_t, Agg, State>);

  static_assert(stl::is_trivially_copyable_v<State> && sizeof(State) <= kMaxStateBytes,
                "hl: an aggregate's state must be trivially copyable and at most 64 bytes");
  static_assert(kHasMerge || !kWantsIndex, "hl: an aggregate that takes an index needs merge()");

  Agg agg;

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER State init() {
    if constexpr (kPlainInit) {
      return agg.init();
    } else {
      return agg.template init<Value>();
    }
  }

  /// `index` is the position along the reduced axis, and grows with each add to one state.
  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER State add_value(State state, [[maybe_unused]] int index,
                                                  Value value) {
    if constexpr (kWantsIndex) {
      return agg(state, value, index);
    } else {
      return agg(state, value);
    }
  }

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER State merge(State a, State b) {
    if constexpr (kHasMerge) {
      return agg.merge(a, b);
    } else {
      return agg(a, b);
    }
  }

  /// For a state made of `count` elements.
  HL_CALLS_USER_CODE
  template <class Count>
  HL_HOST_DEVICE HL_INLINE_CALLER auto finish(State state, [[maybe_unused]] Count count) {
    if constexpr (kFinishWantsCount) {
      return agg.finish(state, count);
    } else if constexpr (kHasFinish) {
      return agg.finish(state);
    } else {
      return state;
    }
  }
};

}  // namespace hl::detail
