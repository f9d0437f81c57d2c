// A choice is a functor that stands for one of several, picked at run time. They then share one
// kernel's loads and stores, and the pick is made once for a whole block of lanes. It defines
//
//   using Typical = ...;  // Any of them: all take the same parameters.
//   template <class Body> void choose(Body&& body) const;  // Calls body(the functor).
#pragma once

#include "hl/core/config.h"

namespace hl::detail {

/// The base that marks a choice.
struct Choice {};

template <class Op, bool = stl::is_base_of_v<Choice, Op>>
struct TypicalOf {
  using type = Op;
};
template <class Op>
struct TypicalOf<Op, true> {
  using type = typename Op::Typical;
};

template <class Op>
using typical_t = typename TypicalOf<Op>::type;

/// Calls body(op), or for a choice, body(what it stands for).
HL_CALLS_USER_CODE
template <class Op, class Body>
HL_HOST_DEVICE HL_INLINE void with_chosen(Op& op, Body&& body) {
  if constexpr (stl::is_base_of_v<Choice, Op>) {
    op.choose(body);
  } else {
    body(op);
  }
}

}  // namespace hl::detail
