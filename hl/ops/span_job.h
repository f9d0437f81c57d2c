#pragma once

#include <array>
#include <variant>

#include "hl/ops/run_reduction.h"

namespace hl::detail {

/// Runs a step on each item, over `cols` columns. Neither count is 0.
struct SpanJob {
  const char* function;
  int64_t items;
  int64_t cols;
  /// Those that the step loads or stores, from a multiple of `cols` on. The first is floating.
  std::array<hl_view, 2> views;
  std::variant<GatherAdd, Splice, SpliceBackward, SpreadSegments, RunReduction<aggregate::sum>,
               RunReduction<aggregate::max>, RunReduction<aggregate::argmax>, ColumnRunSum>
      step;

  /// Calls visit(Real{}, step).
  template <class Visit>
  void visit(Visit visit) const {
    std::visit(
        [&](const auto& chosen) {
          views[0].dtype == HL_F64 ? visit(double{}, chosen) : visit(float{}, chosen);
        },
        step);
  }
};

}  // namespace hl::detail
