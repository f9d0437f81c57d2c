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

inline constexpr hl_dtype kFloatingTypes[] = {HL_F32, HL_F64, HL_F16, HL_BF16};

enum class Via { c, classes };

inline void call(const harness::TableOp& op, Via via, const Device& device, const hl_view* views,
                 const std::vector<double>& scalars) {
  if (via == Via::c) return detail::check(op.via_c(device.context(), views, scalars.data()));
  std::vector<Out> operands;
  operands.reserve(op.views.size());
  for (size_t i = 0; i < op.views.size(); ++i) {
    operands.push_back(harness::as_operand(views[i], device));
  }
  op.via_class(operands.data(), scalars.data());
}

/// For the parity kit. `formula` is as Subject::exact, and has no error to speak of.
inline parity::Subject table_subject(const std::string& name, hl_dtype dtype, Via via,
                                     const std::vector<double>& scalars,
                                     const std::function<void(parity::Values&)>& formula) {
  const harness::TableOp& op = *harness::find_table_op(name);
  parity::Subject subject;
  subject.name = (via == Via::c ? "hl_" : "hl::") + name;
  for (const double scalar : scalars) subject.name += detail::text(" ", scalar);
  for (const std::string& view : op.views) {
    subject.operands.push_back(
        {view, dtype, static_cast<int>(subject.operands.size()) < op.outputs});
  }
  subject.run = [&op, via, scalars](const Device& device, const hl_view* views) {
    call(op, via, device, views, scalars);
  };
  subject.exact = [formula](parity::Values& values) {
    formula(values);
    return parity::Real{0};
  };
  return subject;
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

  /// For the parity kit: every instruction set, or the best and the GPU.
  static parity::Targets targets() {
    return on_gpu() ? parity::Targets{{Place::cpu}, {Place::gpu}} : parity::cpu_targets();
  }
};

#define HL_TEST_ON_EACH_DEVICE(Suite)                            \
  class Suite : public OnEachDevice {};                          \
  INSTANTIATE_TEST_SUITE_P(                                      \
      On, Suite, testing::Values(Target::baseline, Target::gpu), \
      [](const auto& info) { return info.param == Target::gpu ? "gpu" : "cpu"; })

}  // namespace hl::test
