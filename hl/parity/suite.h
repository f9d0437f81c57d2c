// All the checks of one functor, in the parts that become test cases.
#pragma once

#include "hl/parity/checks.h"

namespace hl::parity {

struct Gradient {
  Subject backward;
  Formula forward;
  /// An output near 1 leaves a derivative that is taken from it no small digits.
  double least_floor = 0;
};

struct Plan {
  std::vector<Subject> subjects;
  std::vector<Gradient> gradients;
};

/// Gives a subject of dx, dy and x their names, and the reference dy * slope(x).
Subject as_backward(Subject subject, std::function<Real(Real)> slope);

enum class Part { Cpu, Gpu, Precision, Gradient };

/// Null if the plan can run on a GPU.
const char* why_no_gpu(const Plan& plan);

/// The first fault of each op in the plan.
std::vector<std::string> check_part(Part part, const Plan& plan, const Options& options);

/// `name` as an identifier that no earlier call returned.
std::string new_suite_name(const std::string& name);

}  // namespace hl::parity
