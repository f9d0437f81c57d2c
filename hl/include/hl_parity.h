// Tests a functor in one line of a GoogleTest file; link hl::parity. In a file that nvcc compiles,
// the tests cover the GPU too. docs/parity.md is the guide.
//
//   HL_ACTIVATION_TEST(Mish);
//   HL_APPLY_TEST(Scale, float, int).with(Scale{3}).domain(0, 100);
//   HL_AGGREGATE_TEST(hl::aggregate::sum, hl::map::square).ulps(32);
//
// Element types may follow the functor's type, or for an aggregate, the map's.
#pragma once

#include "hl/parity/cases.h"

#define HL_ACTIVATION_TEST(...) \
  HL_PARITY_CASES(__COUNTER__, ActivationKind, #__VA_ARGS__, __VA_ARGS__)
#define HL_APPLY_TEST(...) HL_PARITY_CASES(__COUNTER__, ApplyKind, #__VA_ARGS__, __VA_ARGS__)
#define HL_AGGREGATE_TEST(...) \
  HL_PARITY_CASES(__COUNTER__, AggregateKind, #__VA_ARGS__, __VA_ARGS__)

#define HL_PARITY_NAME(number) hl_parity_cases_##number
// NOLINTBEGIN(bugprone-throwing-static-initialization): as for any TEST.
#define HL_PARITY_CASES(number, Kind, name, ...)              \
  [[maybe_unused]] static const auto HL_PARITY_NAME(number) = \
      ::hl::parity::Cases<::hl::parity::Kind<__VA_ARGS__>>(name, __FILE__, __LINE__)
// NOLINTEND(bugprone-throwing-static-initialization)
