#include "hl/test/support.h"

#include <cstdlib>

namespace hl::test {
namespace {

bool stopped() { return testing::Test::IsSkipped() || testing::Test::HasFatalFailure(); }

}  // namespace

bool requested(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string(value) == "1";
}

void need_gpu() {
  if (gpu::available()) return;
  if (requested("HL_REQUIRE_GPU")) FAIL() << "HL_REQUIRE_GPU=1, but there is no GPU";
  GTEST_SKIP() << "no GPU";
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

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  return out << layout.rows << " x " << layout.cols << ", ld " << layout.ld() << ", offset "
             << layout.before;
}

int Random::size(int most) {
  const double magnitude = uniform(0, std::log2(most + 1.0));
  int size = static_cast<int>(std::exp2(magnitude));
  if (one_in(3)) size = (1 << static_cast<int>(magnitude)) + between(-1, 1);
  if (one_in(4)) size = size / 16 * 16;
  return std::clamp(size, 1, most);
}

Layout Random::shape(int elements) {
  const int first = size(elements);
  const int second = one_in(2) ? size(elements / first) : elements / first;
  return one_in(2) ? Layout{first, second} : Layout{second, first};
}

Layout Random::layout(int rows, int cols) {
  if (one_in(3)) return {rows, cols};
  const int padding = one_in(2) ? between(0, 9) : (one_in(2) ? 0 : -cols & 7);
  return {rows, cols, padding, one_in(2) ? 0 : between(0, 17), one_in(2) ? 0 : 17};
}

}  // namespace hl::test
