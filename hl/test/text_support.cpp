#include "hl/test/text_support.h"

namespace hl::test {

void need_opencl(const char* device) {
  try {
    Vector<float> x(1, Device(device));
    TextFunctor("T& a", "a = 1;")(x);
  } catch (const Error& error) {
    const bool absent =
        error.status() == HL_ERROR_NO_DEVICE || error.status() == HL_ERROR_UNSUPPORTED;
    if (!absent || requested("HL_REQUIRE_OPENCL")) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

void OnEachTextTarget::SetUp() {
  const TextTarget target = GetParam();
  target == TextTarget::gpu ? need_gpu()
                            : need_opencl(target == TextTarget::cpu ? "cpu" : "opencl");
  if (IsSkipped() || HasFatalFailure()) return;
  if (target == TextTarget::cpu || target == TextTarget::gpu) {
    device_ = harness::open_device(target == TextTarget::cpu ? "cpu" : "cuda");
    return;
  }
  if (target == TextTarget::opencl_groups) setenv("HL_OPENCL_GROUP", "32", 1);
  device_ = harness::open_opencl("opencl");
  unsetenv("HL_OPENCL_GROUP");
}

std::string text_target_name(const testing::TestParamInfo<TextTarget>& info) {
  constexpr const char* kNames[] = {"cpu", "opencl", "opencl_groups", "gpu"};
  return kNames[static_cast<int>(info.param)];
}

}  // namespace hl::test
