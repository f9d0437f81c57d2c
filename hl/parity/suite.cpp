#include "hl/parity/suite.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

namespace hl::parity {

Subject as_backward(Subject subject, std::function<Real(Real)> slope) {
  const hl_dtype dtype = subject.operands[0].dtype;
  subject.operands = {{"dx", dtype, true}, {"dy", dtype, false, false}, {"x", dtype}};
  subject.exact = [dtype, slope = std::move(slope)](Values& values) {
    // A derivative that overflows does so before a small dy can bring it back.
    const Real exact = slope(values[2]);
    const Real rounded = dtype == HL_F64 ? static_cast<double>(exact) : static_cast<float>(exact);
    values[0] = values[1] * (std::isinf(rounded) ? rounded : exact);
    return Real{0};
  };
  return subject;
}

const char* why_no_gpu(const Plan& plan) {
  if (!plan.subjects.at(0).runs_on_gpu) return "this file was not compiled by nvcc";
  return gpu::available() ? nullptr : "there is no GPU";
}

std::vector<std::string> check_part(Part part, const Plan& plan, const Options& options) {
  Targets targets = part == Part::Gpu ? Targets{{Place::cpu}} : cpu_targets();
  if (part != Part::Cpu && why_no_gpu(plan) == nullptr) targets.push_back({Place::gpu});
  std::vector<std::string> faults;
  std::set<std::string> failed;  // Their other element types would only say the same.
  const auto check = [&](const Subject& subject, auto find_fault) {
    if (failed.count(subject.name) != 0) return;
    if (const Fault fault = find_fault()) {
      faults.push_back(*fault);
      failed.insert(subject.name);
    }
  };
  if (part == Part::Gradient) {
    for (const Gradient& gradient : plan.gradients) {
      Options floored = options;
      floored.floor = std::max(options.floor, gradient.least_floor);
      check(gradient.backward,
            [&] { return check_gradient(gradient.backward, gradient.forward, targets, floored); });
    }
    return faults;
  }
  for (const Subject& subject : plan.subjects) {
    check(subject, [&] {
      return part == Part::Precision ? check_precision(subject, targets, options)
                                     : check_layouts(subject, targets, options);
    });
  }
  return faults;
}

std::string new_suite_name(const std::string& name) {
  static std::map<std::string, int> uses;
  std::string identifier;
  for (const char letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      identifier += letter;
    } else if (!identifier.empty() && identifier.back() != '_') {
      identifier += '_';
    }
  }
  if (!identifier.empty() && identifier.back() == '_') identifier.pop_back();
  const int use = ++uses[identifier];
  return use == 1 ? identifier : detail::text(identifier, "_", use);
}

}  // namespace hl::parity
