#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "hl/cpu/workers.h"
#include "hl/harness/device.h"
#include "hl/harness/stopwatch.h"

namespace hl::harness {
namespace {

class CpuDevice : public Device {
 public:
  CpuDevice() : Device("cpu") {}

  std::string description() const override {
    return std::string("CPU (") + cpu::name(cpu::isa()) + ", " + std::to_string(cpu::threads()) +
           (cpu::threads() == 1 ? " thread)" : " threads)");
  }

  std::shared_ptr<char> allocate(int64_t bytes) override {
    void* memory = std::aligned_alloc(256, detail::round_up(std::max<int64_t>(bytes, 1), 256));
    if (memory == nullptr) throw Error("cannot allocate " + std::to_string(bytes) + " bytes");
    return {static_cast<char*>(memory), std::free};
  }

  void transfer(void* to, const void* from, int64_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  // One set: what fits a cache is timed in that cache.
  int sets_for(int64_t /*bytes*/) const override { return 1; }

  double time_us(const TimedCall& call, int /*sets*/) override {
    constexpr double kSampleUs = 4000;
    constexpr int kSamples = 11;
    const auto once = [&] { call(0); };
    int count = 1;
    once();
    while (count * mean_us(count, once) < kSampleUs) count *= 2;
    std::vector<double> samples(kSamples);
    for (double& sample : samples) sample = mean_us(count, once);
    return median(samples);
  }

 protected:
  void plain_copy(char* to, const char* from, int64_t bytes) override {
    cpu::parallel_for(cpu::workers_for(2 * bytes), bytes, [&](int, int64_t begin, int64_t end) {
      std::memcpy(to + begin, from + begin, end - begin);
    });
  }
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace hl::harness
