#pragma once

#include <deque>
#include <memory>

#include "hl/core/dtype.h"
#include "hl/ops/functor_text.h"

/// What hl.h calls a functor. A recording keeps a copy, which shares the parts.
struct hl_functor {
  explicit hl_functor(hl::detail::FunctorText parsed);

  /// The operands are named as the text names them.
  struct Names {
    std::deque<std::string> spellings;
    std::vector<hl::detail::ArgumentNames> of_operands;
  };

  std::shared_ptr<const hl::detail::FunctorText> text;
  std::shared_ptr<const Names> names;
};

namespace hl::api {

/// Refuses any number of operands but the functor's.
void check_operand_count(const char* function, const hl_functor& f, int operand_count);

}  // namespace hl::api
