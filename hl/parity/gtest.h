// The checks' outcomes, in GoogleTest's terms.
#pragma once

#include <gtest/gtest.h>

#include "hl/parity/checks.h"

namespace hl::parity {

inline testing::AssertionResult passes(const Fault& fault) {
  return fault ? testing::AssertionFailure() << *fault : testing::AssertionSuccess();
}

/// Skips the current test, or fails it under HL_REQUIRE_GPU=1.
inline void skip_for_want_of_gpu(const char* reason) {
  if (requested("HL_REQUIRE_GPU")) GTEST_FAIL() << "HL_REQUIRE_GPU=1, but " << reason;
  GTEST_SKIP() << "not run on a GPU: " << reason;
}

}  // namespace hl::parity
