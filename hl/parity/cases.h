// Registers a functor's GoogleTest cases, and takes their settings.
#pragma once

#include <iostream>
#include <memory>

#include "hl/parity/gtest.h"
#include "hl/parity/kinds.h"
#include "hl/parity/suite.h"

namespace hl::parity {

class Case : public testing::Test {
 public:
  Case(Part part, std::function<Plan()> plan, std::shared_ptr<const Options> options)
      : part_(part), plan_(std::move(plan)), options_(std::move(options)) {}

  void TestBody() override {
    const Plan plan = plan_();
    const char* no_gpu = why_no_gpu(plan);
    if (no_gpu != nullptr && part_ == Part::Gpu) return skip_for_want_of_gpu(no_gpu);
    if (no_gpu != nullptr && part_ != Part::Cpu) std::cout << "CPU only: " << no_gpu << "\n";
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    for (const std::string& fault : check_part(part_, plan, *options_)) {
      ADD_FAILURE_AT(test.file(), test.line()) << fault;
    }
  }

 private:
  Part part_;
  std::function<Plan()> plan_;
  std::shared_ptr<const Options> options_;
};

inline namespace HL_COMPILER_NAMESPACE {

/// A handle on the cases. docs/parity.md describes the settings.
template <class Kind>
class Cases {
 public:
  using Functor = typename Kind::Functor;

  Cases(const std::string& name, const char* file, int line) {
    const std::string suite = new_suite_name(name);
    const auto add = [&](Part part, const char* part_name) {
      const auto plan = [name, state = state_] { return state->plan(name); };
      const std::shared_ptr<const Options> options(state_, &state_->options);
      // As plain tests, they can share a suite with the user's own TEST of that name.
      testing::RegisterTest(suite.c_str(), part_name, nullptr, nullptr, file, line,
                            [=]() -> testing::Test* { return new Case(part, plan, options); });
    };
    add(Part::Cpu, "Cpu");
    add(Part::Gpu, "Gpu");
    add(Part::Precision, "Precision");
    if (Kind::kHasGradient) add(Part::Gradient, "Gradient");
  }

  /// The functor to test, if not a default-constructed one. An aggregate may be followed by its
  /// map.
  template <class... Piece>
  Cases with(const Piece&... pieces) const {
    state_->functor.emplace(Functor{pieces...});
    return *this;
  }

  Cases reference(typename Kind::Reference formula) const {
    state_->reference = std::move(formula);
    return *this;
  }

  Cases domain(double low, double high) const {
    return set(&Options::low, low).set(&Options::high, high);
  }
  Cases no_special_values() const { return set(&Options::special_values, false); }
  Cases ulps(double bound) const { return set(&Options::ulps, bound); }
  Cases floor(double size) const { return set(&Options::floor, size); }
  Cases input_ulps(double bound) const { return set(&Options::input_ulps, bound); }
  Cases agree_within(double bound) const { return set(&Options::agreement_ulps, bound); }
  Cases seed(uint64_t number) const { return set(&Options::seed, number); }
  Cases trials(int count) const { return set(&Options::trials, count); }

 private:
  struct State {
    Options options;
    std::optional<Functor> functor;
    typename Kind::Reference reference;

    Plan plan(const std::string& name) {
      if constexpr (std::is_default_constructible_v<Functor>) {
        if (!functor) functor.emplace();
      }
      if (!functor) detail::fail("hl::parity", name + " has no default; add .with(an instance)");
      return Kind::plan(name, *functor, reference);
    }
  };

  template <class Field, class Value>
  Cases set(Field Options::* field, Value value) const {
    state_->options.*field = value;
    return *this;
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl::parity
