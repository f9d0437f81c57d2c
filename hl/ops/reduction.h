// Joins a map, an aggregate and a saver into the four steps that the row and column engines call,
// whichever optional members the aggregate has.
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
template <class Saver>
using ignores_old_t = decltype(stl::declval<Saver&>().ignores_old());

template <class Agg, class Value, bool Plain = kCompiles<plain_init_t, Agg>>
struct StateOf {
  using type = plain_init_t<Agg>;
};
template <class Agg, class Value>
struct StateOf<Agg, Value, false> {
  using type = typed_init_t<Agg, Value>;
};

// What a saver computes in: a type that holds both the old value and the result.
template <class Stored, class Result>
using saver_t =
    stl::common_type_t<stl::conditional_t<stl::is_floating_point_v<Result>, real_t<Stored>, Stored>,
                       Result>;

/// Reduces InputCount matrices of T into results stored as Destination. With DstMayBeFloat, one set
/// of kernels also stores float, when the destination's element size says so.
template <class Agg, class Op, class Saver, class Destination, class T, int InputCount,
          bool DstMayBeFloat = false>
struct Reduction {
  static constexpr int kInputs = InputCount;
  static constexpr bool kDstMayBeFloat = DstMayBeFloat;
  using Element = T;
  using Compute = compute_t<T>;
  using Dst = Destination;

  template <class... Input>
  using value_t = stl::decay_t<call_t<Op, Input...>>;
  template <bool Binary, class = void>
  struct ValueOf {
    using type = value_t<Compute>;
  };
  template <class Void>
  struct ValueOf<true, Void> {
    using type = value_t<Compute, Compute>;
  };
  using Value = typename ValueOf<kInputs == 2>::type;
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
  Op op;
  Saver saver;

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER State init() {
    if constexpr (kPlainInit) {
      return agg.init();
    } else {
      return agg.template init<Value>();
    }
  }

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER Value map(Compute a, [[maybe_unused]] Compute b) {
    if constexpr (kInputs == 1) {
      return op(a);
    } else {
      return op(a, b);
    }
  }

  /// `index` is the position along the reduced axis, and grows with each add to one state. With one
  /// input, `b` is ignored.
  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER State add(State state, int index, Compute a, Compute b) {
    Value value = map(a, b);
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

  /// If not, save() may be given any value for `old`.
  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER bool reads_old() {
    if constexpr (kCompiles<ignores_old_t, Saver>) {
      return !saver.ignores_old();
    } else {
      return true;
    }
  }

  /// The new value of a destination that held `old`, for a state made of `count` elements.
  HL_CALLS_USER_CODE
  template <class Count>
  HL_HOST_DEVICE HL_INLINE_CALLER compute_t<Dst> save(compute_t<Dst> old, State state,
                                                      Count count) {
    if constexpr (kFinishWantsCount) {
      return combine(old, agg.finish(state, count));
    } else if constexpr (kHasFinish) {
      return combine(old, agg.finish(state));
    } else {
      return combine(old, state);
    }
  }

 private:
  HL_CALLS_USER_CODE
  template <class Result>
  HL_HOST_DEVICE HL_INLINE_CALLER compute_t<Dst> combine(compute_t<Dst> old, Result result) {
    using Stored = compute_t<Dst>;
    static_assert(stl::is_convertible_v<Result, Stored> &&
                      (!kHasFinish || stl::is_integral_v<Result> == stl::is_integral_v<Stored>),
                  "hl: dst must have the type that the aggregate's finish() returns");
    auto wide_old = static_cast<saver_t<Stored, Result>>(old);
    auto wide_result = static_cast<saver_t<Stored, Result>>(result);
    return static_cast<Stored>(saver(wide_old, wide_result));
  }
};

}  // namespace hl::detail
