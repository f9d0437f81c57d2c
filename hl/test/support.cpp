#include "hl/test/support.h"

namespace hl::test {
namespace {

bool stopped() { return testing::Test::IsSkipped() || testing::Test::HasFatalFailure(); }

}  // namespace

void need_gpu() {
  if (!gpu::available()) parity::skip_for_want_of_gpu("there is no GPU");
}

void OnEachTarget::SetUp() {
  if (on_gpu()) {
    need_gpu();
    if (!stopped()) open("cuda");
    return;
  }
  const auto isa = static_cast<cpu::Isa>(GetParam());
  if (isa > cpu::best_isa()) GTEST_SKIP() << "this processor lacks " << cpu::name(isa);
  cpu::set_isa(isa);
  open("cpu");
}

void OnEachTarget::TearDown() {
  cpu::set_isa(cpu::best_isa());
  cpu::set_threads(0);
}

void OnGpuOnly::SetUp() {
  need_gpu();
  if (!stopped()) device_ = harness::open_device("cuda");
}

std::string target_name(const testing::TestParamInfo<Target>& info) {
  return info.param == Target::gpu ? "gpu" : cpu::name(static_cast<cpu::Isa>(info.param));
}

}  // namespace hl::test
