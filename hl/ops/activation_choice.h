// The catalogue's activations as values, for a choice made at run time.
#pragma once

#include "hl/core/c_types.h"
#include "hl/core/choice.h"
#include "hl/ops/activation.h"
#include "hl/ops/table.h"

namespace hl {

/// Any activation of the catalogue, with its parameters.
struct Activation : hl_activation {
  Activation(const hl_activation& f) : hl_activation(f) {}

#define HL_DEFINE(X, name, KIND, count) \
  Activation(const activation::name& f) : hl_activation(of<count>(HL_ACTIVATION_##KIND, f)) {}
  HL_ACTIVATIONS(HL_DEFINE, )
#undef HL_DEFINE

 private:
  template <int Count, class F>
  static hl_activation of(hl_activation_kind kind, [[maybe_unused]] const F& f) {
    if constexpr (Count == 0) {
      return {kind, 0, 0};
    } else if constexpr (Count == 1) {
      const auto [first] = f;
      return {kind, first, 0};
    } else {
      const auto [first, second] = f;
      return {kind, first, second};
    }
  }
};

namespace detail {

#define HL_COUNT(...) +1
inline constexpr int kActivationCount = 0 HL_ACTIVATIONS(HL_COUNT, );
#undef HL_COUNT

/// Form<F>, for the F that a valid `f` names.
template <template <class> class Form>
struct ChosenActivation : Choice {
  using Typical = Form<activation::linear>;
  hl_activation f;

  HL_CALLS_USER_CODE
  template <class Body>
  HL_HOST_DEVICE HL_INLINE void choose(Body&& body) const {
    const double alpha = f.alpha;
    const double beta = f.beta;
    switch (f.kind) {
#define HL_CASE(X, name, KIND, count)                                         \
  case HL_ACTIVATION_##KIND: {                                                \
    Form<activation::name> chosen{{activation::name{HL_PARAMETERS_##count}}}; \
    return body(chosen);                                                      \
  }
      HL_ACTIVATIONS(HL_CASE, )
#undef HL_CASE
    }
    __builtin_unreachable();
  }
};

}  // namespace detail
}  // namespace hl
