#include "hl/parity/checks.h"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "hl/parity/finite_differences.h"
#include "hl/parity/inspection.h"

namespace hl::parity {
namespace {

using detail::text;

class IsaScope {
 public:
  explicit IsaScope(cpu::Isa isa) { cpu::set_isa(isa); }
  ~IsaScope() { cpu::set_isa(previous_); }  // NOLINT(bugprone-exception-escape): it was in use.
  IsaScope(const IsaScope&) = delete;
  IsaScope& operator=(const IsaScope&) = delete;

 private:
  cpu::Isa previous_ = cpu::isa();
};

Options settled(Options options) {
  if (!(options.low <= options.high)) {
    detail::fail("hl::parity", text("the domain is from ", options.low, " to ", options.high));
  }
  if (options.trials < 1) detail::fail("hl::parity", text("trials is ", options.trials));
  if (const char* seed = std::getenv("HL_PARITY_SEED")) {
    const char* end = seed + std::strlen(seed);
    const std::from_chars_result parsed = std::from_chars(seed, end, options.seed);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      detail::fail("hl::parity", text("HL_PARITY_SEED is \"", seed, "\", not a whole number"));
    }
  }
  return options;
}

// Runs trials of one subject.
class Runner {
 public:
  Runner(const Subject& subject, const Targets& targets, const Options& options)
      : options(settled(options)), subject_(subject), targets_(targets) {
    for (const Target& target : targets) {
      devices_.emplace_back(target.place == Place::gpu ? "cuda" : "cpu");
    }
  }

  Fault run(const Trial& trial, bool also_rearranged) const {
    const Expectation expectation(subject_, options, trial);
    const std::optional<Trial> other =
        also_rearranged ? std::optional(rearranged(subject_, trial)) : std::nullopt;
    std::vector<Image> first;
    for (size_t t = 0; t < targets_.size(); ++t) {
      const IsaScope scope(targets_[t].isa);
      Inspection inspection(subject_, options, trial, targets_[t].name());
      try {
        const std::vector<Image> after = trial.run(subject_, devices_[t]);
        if (t == 0) first = after;
        if (inspection.finds_stray_write(after) || inspection.finds_error(after, expectation) ||
            inspection.finds_disagreement(after, first, targets_[0].name(), expectation) ||
            (other && inspection.finds_other_bits(after, other->run(subject_, devices_[t])))) {
          return inspection.report();
        }
      } catch (const Error& error) {
        inspection.note_exception(error);
        return inspection.report();
      }
    }
    return std::nullopt;
  }

  const Options options;

 private:
  const Subject& subject_;
  const Targets& targets_;
  std::vector<Device> devices_;
};

}  // namespace

Targets cpu_targets() {
  Targets targets;
  for (const cpu::Isa isa : {cpu::Isa::baseline, cpu::Isa::avx2, cpu::Isa::avx512}) {
    if (isa <= cpu::best_isa()) targets.push_back({Place::cpu, isa});
  }
  return targets;
}

Fault check_layouts(const Subject& subject, const Targets& targets, const Options& options) {
  const Runner runner(subject, targets, options);
  for (int number = 0; number < options.trials; ++number) {
    if (Fault fault = runner.run(draw_layout_trial(subject, runner.options, number), true)) {
      return fault;
    }
  }
  return std::nullopt;
}

Fault check_precision(const Subject& subject, const Targets& targets, const Options& options,
                      int count) {
  const Runner runner(subject, targets, options);
  return runner.run(draw_dense_trial(subject, runner.options, count), false);
}

Fault check_gradient(Subject backward, const Formula& forward, const Targets& targets,
                     const Options& options) {
  constexpr int kPoints = 1500;
  const Real largest = Format(backward.operands[0].dtype).largest();
  backward.exact_name = "finite differences";
  backward.exact = [&](Values& values) {
    const Estimate slope = estimate_slope(forward.at, forward.epsilon, options.floor, values[2]);
    values[0] = values[1] * slope.value;
    return std::fabs(slope.value) + slope.error < largest ? std::fabs(values[1]) * slope.error
                                                          : kInfinity;
  };
  return check_precision(backward, targets, options, kPoints);
}

bool requested(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strcmp(value, "1") == 0;
}

}  // namespace hl::parity
