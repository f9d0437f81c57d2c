// For tests of the C interface.
#pragma once

#include "hl/harness/table_ops.h"
#include "hl/test/support.h"

#define HL_ASSERT_OK(call) ASSERT_EQ(call, HL_OK) << hl_last_error()
#define HL_EXPECT_OK(call) EXPECT_EQ(call, HL_OK) << hl_last_error()

namespace hl::test {

using OwnedContext = std::unique_ptr<hl_context, decltype(&hl_context_destroy)>;
using OwnedEvent = std::unique_ptr<hl_event, decltype(&hl_event_destroy)>;

inline OwnedContext make_context(const char* device) {
  hl_context* ctx = nullptr;
  detail::check(hl_context_create(&ctx, device));
  return {ctx, hl_context_destroy};
}

inline OwnedEvent make_event(hl_context* ctx) {
  hl_event* event = nullptr;
  detail::check(hl_event_create(ctx, &event));
  return {event, hl_event_destroy};
}

template <class T>
hl_view c(const TestMatrix<T>& matrix) {
  return c_view(matrix.view());
}

/// Whether a call failed with `wanted`, and a message that holds `part`.
inline testing::AssertionResult refused(hl_status status, const std::string& part,
                                        hl_status wanted = HL_ERROR_ARGUMENT) {
  const std::string message = hl_last_error();
  if (status == wanted && message.find(part) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ", last error: " << message;
}

/// The fixture for a test that depends on the device, but not on the instruction set.
class OnEachDevice : public OnEachTarget {
 protected:
  void SetUp() override {
    if (on_gpu()) return OnEachTarget::SetUp();
    open("cpu");
  }

  static const char* name() { return on_gpu() ? "cuda:0" : "cpu"; }
};

#define HL_TEST_ON_EACH_DEVICE(Suite)                            \
  class Suite : public OnEachDevice {};                          \
  INSTANTIATE_TEST_SUITE_P(                                      \
      On, Suite, testing::Values(Target::baseline, Target::gpu), \
      [](const auto& info) { return info.param == Target::gpu ? "gpu" : "cpu"; })

}  // namespace hl::test
