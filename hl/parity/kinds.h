// What each of the three macros of hl_parity.h tests.
#pragma once

#include "hl/parity/aggregate_subject.h"
#include "hl/parity/suite.h"
#include "hl_activation.h"

namespace hl::parity {

inline namespace HL_COMPILER_NAMESPACE {

template <class Op, class... Listed>
struct ApplyKind {
  static constexpr bool kHasGradient = false;
  using Functor = Op;
  using Reference = std::function<void(Values& operands)>;

  static Plan plan(const std::string& name, const Op& op, const Reference& reference) {
    Plan plan;
    for_each_of(types_t<parameter_t<Op>, Listed...>{}, [&](auto element) {
      Subject& subject = plan.subjects.emplace_back(apply_subject<decltype(element)>(name, op));
      if (!reference) return;
      subject.exact = [reference](Values& values) {
        reference(values);
        return Real{0};
      };
    });
    return plan;
  }
};

template <class Agg, class Map = map::identity, class... Listed>
struct AggregateKind {
  static constexpr bool kHasGradient = false;
  struct Functor {
    Agg agg;
    Map map{};
  };
  using Reference = std::function<Real(const Values& inputs)>;

  static Plan plan(const std::string& name, const Functor& both, const Reference& reference) {
    Plan plan;
    for_each_of(types_t<decltype(fixed_type_of<Agg, Map>()), Listed...>{}, [&](auto element) {
      add_aggregate<decltype(element)>(plan.subjects, name, both.agg, both.map);
    });
    if (!reference) return plan;
    for (Subject& subject : plan.subjects) {
      subject.exact = [reference](Values& values) {
        values[0] = reference(Values(values.begin() + 1, values.end()));
        return Real{0};
      };
    }
    return plan;
  }
};

template <class F, class... Listed>
struct ActivationKind {
  static constexpr bool kHasGradient = true;
  using Functor = F;
  using Reference = std::function<Real(Real x)>;

  static Plan plan(const std::string& name, const F& f, const Reference& reference) {
    Plan plan;
    for_each_of(types_t<parameter_t<F>, Listed...>{},
                [&](auto element) { add<decltype(element)>(plan, name, f, reference); });
    return plan;
  }

 private:
  template <class T>
  static void add(Plan& plan, const std::string& name, const F& f, const Reference& reference) {
    using Wide = std::conditional_t<std::is_void_v<parameter_t<F>>, wider_t<T>, compute_t<T>>;
    Formula formula{[f](Real x) -> Real { return detail::value_at(f, static_cast<Wide>(x)); },
                    std::numeric_limits<Wide>::epsilon()};
    // A user's reference may well compute in double.
    if (reference) formula = {reference, std::numeric_limits<double>::epsilon()};

    Subject forward = apply_subject<T>("forward(" + name + ")", hl::forward(f));
    forward.operands[0].name = "y";
    forward.operands[1].name = "x";
    forward.exact = [formula](Values& values) {
      values[0] = formula.at(values[1]);
      return Real{0};
    };
    const Subject backward = as_backward(
        apply_subject<T>("backward(" + name + ")", hl::backward(f)),
        [f](Real x) -> Real { return detail::evaluate(f, static_cast<Wide>(x)).slope; });
    plan.subjects.insert(plan.subjects.end(), {forward, backward});
    plan.gradients.push_back({backward, formula});

    if constexpr (detail::kHasDerivativeFromOutput<F, compute_t<T>>) {
      const std::string from_name = "backward_from_output(" + name + ")";
      Subject from_output = as_backward(
          apply_subject<T>(from_name, hl::backward_from_output(f)), [f](Real y) -> Real {
            return std::isnan(y) ? y : f.derivative_from_output(static_cast<Wide>(y));
          });
      from_output.operands[2].name = "y";
      plan.subjects.push_back(from_output);

      Subject both = backward;
      both.name = from_name;
      both.run = [forward, from_output](const Device& device, const hl_view* views) {
        const hl_view y_x[] = {views[0], views[2]};
        const hl_view dx_dy_y[] = {views[0], views[1], views[0]};
        forward.run(device, y_x);
        from_output.run(device, dx_dy_y);
      };
      // An output of 16 bits is too coarse for this.
      if (!is_16_bit_v<T>) plan.gradients.push_back({both, formula, 1});
    }
  }
};

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl::parity
