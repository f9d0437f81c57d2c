// For tests of each activation in the catalogue.
#pragma once

#include "hl/parity/suite.h"
#include "hl/test/activation_reference.h"
#include "hl/test/c_support.h"

namespace hl::test {

/// An activation, with parameters that are exact in float and none of them a default.
struct Listed {
  static constexpr double kAlpha = 1.75;
  static constexpr double kBeta = 0.625;

  explicit Listed(int position)
      : kind(position),
        name(harness::activation_names().at(position)),
        exact(name, kAlpha, kBeta) {}

  /// For its own functions, which ignore what they do not take; and for those that take any.
  static std::vector<double> own_scalars() { return {kAlpha, kBeta}; }
  std::vector<double> choice_scalars() const { return {static_cast<double>(kind), kAlpha, kBeta}; }

  int kind;
  std::string name;
  reference::Activation exact;
};

inline std::vector<Listed> catalogue() {
  std::vector<Listed> all;
  const auto count = static_cast<int>(harness::activation_names().size());
  all.reserve(count);
  for (int kind = 0; kind < count; ++kind) all.emplace_back(kind);
  return all;
}

}  // namespace hl::test
