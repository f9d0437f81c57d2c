// For tests of functors from text, which run on every kind of context.
#pragma once

#include "hl/api/classes/text_functor.h"
#include "hl/test/c_support.h"

namespace hl::test {

/// `opencl_groups` is the OpenCL device with work-groups as on a GPU, even if it is a CPU.
enum class TextTarget { cpu, opencl, opencl_groups, gpu };

/// Skips the current test unless OpenCL works, or fails it under HL_REQUIRE_OPENCL=1.
void need_opencl(const char* device);

class OnEachTextTarget : public testing::TestWithParam<TextTarget> {
 protected:
  void SetUp() override;
  void TearDown() override { cpu::set_threads(0); }

  harness::Device& device() const { return *device_; }
  hl_context* ctx() const { return device_->context().context(); }

  /// Runs call(), and waits for what only the data can show.
  template <class Call>
  hl_status finished(Call call) const {
    const hl_status status = call();
    return status != HL_OK ? status : hl_synchronize(ctx());
  }

  hl_status apply(const TextFunctor& f, const std::vector<hl_view>& views,
                  const std::vector<double>& p = {}) const {
    return run(hl_functor_apply, f.functor(), views, p);
  }

  hl_status run(decltype(&hl_functor_apply) call, const hl_functor* f,
                const std::vector<hl_view>& views, const std::vector<double>& p = {}) const {
    return finished([&] {
      return call(ctx(), f, views.data(), static_cast<int>(views.size()), p.data(),
                  static_cast<int>(p.size()));
    });
  }

 private:
  std::unique_ptr<harness::Device> device_;
};

std::string text_target_name(const testing::TestParamInfo<TextTarget>& info);

#define HL_TEST_ON_TEXT_TARGETS(Suite, ...) \
  class Suite : public OnEachTextTarget {}; \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), text_target_name)

/// For a test of the kernels, and for one of the language or of the checks around it.
#define HL_TEST_ON_EACH_TEXT_KERNEL(Suite)                                                       \
  HL_TEST_ON_TEXT_TARGETS(Suite, TextTarget::cpu, TextTarget::opencl, TextTarget::opencl_groups, \
                          TextTarget::gpu)
#define HL_TEST_ON_EACH_TEXT_DEVICE(Suite) \
  HL_TEST_ON_TEXT_TARGETS(Suite, TextTarget::cpu, TextTarget::opencl, TextTarget::gpu)

}  // namespace hl::test
