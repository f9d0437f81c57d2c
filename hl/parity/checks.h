// The checks. Each returns a description of the first fault that it finds, or nothing. They change
// the process's instruction set while they run.
#pragma once

#include "hl/parity/options.h"
#include "hl/parity/subject.h"
#include "hl/runtime/isa.h"

namespace hl::parity {

/// Where to run. Every target's results are also compared with the first's.
struct Target {
  Place place;
  cpu::Isa isa = cpu::best_isa();

  const char* name() const { return place == Place::gpu ? "gpu" : cpu::name(isa); }
};
using Targets = std::vector<Target>;

/// Each instruction set that this processor has.
Targets cpu_targets();

using Fault = std::optional<std::string>;

/// Many shapes, strides, alignments and broadcasts, and in-place use.
Fault check_layouts(const Subject& subject, const Targets& targets, const Options& options);

/// One layout, and `count` values or so from all over the domain.
Fault check_precision(const Subject& subject, const Targets& targets, const Options& options,
                      int count = 30000);

/// A function, and the relative error of its values.
struct Formula {
  std::function<Real(Real)> at;
  Real epsilon;
};

/// `backward` takes dx, dy and x. Its results are held against finite differences of `forward`.
Fault check_gradient(Subject backward, const Formula& forward, const Targets& targets,
                     const Options& options);

/// Whether the environment variable is 1.
bool requested(const char* variable);

}  // namespace hl::parity
