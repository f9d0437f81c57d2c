// Asks which optional members a user's type has.
#pragma once

#include "hl/core/config.h"

namespace hl::detail {

template <class Void, template <class...> class Expression, class... T>
inline constexpr bool kCompilesWith = false;
template <template <class...> class Expression, class... T>
inline constexpr bool kCompilesWith<stl::void_t<Expression<T...>>, Expression, T...> = true;
template <template <class...> class Expression, class... T>
inline constexpr bool kCompiles = kCompilesWith<void, Expression, T...>;

template <class F, class... Argument>
using call_t = decltype(stl::declval<F&>()(stl::declval<Argument&>()...));

}  // namespace hl::detail
