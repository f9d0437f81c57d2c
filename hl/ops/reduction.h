// Joins a map, an aggregate and a saver into the steps that the row and column engines call.
#pragma once

#include "hl/ops/aggregation.h"

namespace hl::detail {

template <class Saver>
using ignores_old_t = decltype(stl::declval<Saver&>().ignores_old());

template <class Op, class Compute, int InputCount>
struct Mapped {
  using type = stl::decay_t<call_t<Op, Compute>>;
};
template <class Op, class Compute>
struct Mapped<Op, Compute, 2> {
  using type = stl::decay_t<call_t<Op, Compute, Compute>>;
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
struct Reduction : Aggregation<Agg, typename Mapped<Op, compute_t<T>, InputCount>::type> {
  static constexpr int kInputs = InputCount;
  static constexpr bool kDstMayBeFloat = DstMayBeFloat;
  using Element = T;
  using Compute = compute_t<T>;
  using Dst = Destination;
  using Value = typename Mapped<Op, Compute, InputCount>::type;
  using State = typename Aggregation<Agg, Value>::State;

  Op op;
  Saver saver;

  HL_CALLS_USER_CODE
  HL_HOST_DEVICE HL_INLINE_CALLER Value map(Compute a, [[maybe_unused]] Compute b) {
    if constexpr (kInputs == 1) {
      return op(a);
    } else {
      return op(a, b);
    }
  }

  /// With one input, `b` is ignored.
  HL_HOST_DEVICE HL_INLINE State add(State state, int index, Compute a, Compute b) {
    return this->add_value(state, index, map(a, b));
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
    return combine(old, this->finish(state, count));
  }

 private:
  HL_CALLS_USER_CODE
  template <class Result>
  HL_HOST_DEVICE HL_INLINE_CALLER compute_t<Dst> combine(compute_t<Dst> old, Result result) {
    using Stored = compute_t<Dst>;
    static_assert(
        stl::is_convertible_v<Result, Stored> &&
            (!Reduction::kHasFinish || stl::is_integral_v<Result> == stl::is_integral_v<Stored>),
        "hl: dst must have the type that the aggregate's finish() returns");
    auto wide_old = static_cast<saver_t<Stored, Result>>(old);
    auto wide_result = static_cast<saver_t<Stored, Result>>(result);
    return static_cast<Stored>(saver(wide_old, wide_result));
  }
};

}  // namespace hl::detail
