// What the checks need to know of an op, with its types erased.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "hl/api/classes/device.h"
#include "hl/core/reduce_layout.h"

namespace hl::parity {

using Real = long double;
using Values = std::vector<Real>;

inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

struct Operand {
  std::string name;
  hl_dtype dtype;
  bool written = false;
  bool follows_domain = true;  // Else it holds ordinary values of size 1 or so, as a gradient does.
};

/// One op on one set of element types.
struct Subject {
  std::string name;
  std::vector<Operand> operands;
  /// Set for an aggregate, whose first operand is its destination.
  std::optional<detail::Axis> axis;

  /// Calls the op with one view for each operand.
  std::function<void(const Device& device, const hl_view* views)> run;

  /// Does the same on one element of each operand, in place. For an aggregate the values are the
  /// destination's and then, position by position, the inputs'. Returns a bound on its own error.
  std::function<Real(Values& values)> exact;
  std::string exact_name = "the reference";

  bool runs_on_gpu = true;
  bool aggregate_broadcasts_column = false;
};

}  // namespace hl::parity
