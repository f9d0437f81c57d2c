#include <algorithm>

#include "hl/harness/device.h"
#include "hl/harness/stopwatch.h"

namespace hl::harness {
namespace {

// hl's smallest elements have two bytes.
hl_view as_view(const void* data, int64_t bytes) {
  return {const_cast<void*>(data), 1, bytes / 2, bytes / 2, HL_F16};
}

class OpenclDevice : public Device {
 public:
  explicit OpenclDevice(const std::string& name) : Device(name) {}

  std::string description() const override {
    return std::string(context().info().description) + ", through OpenCL";
  }

  std::shared_ptr<char> allocate(int64_t bytes) override {
    void* block = nullptr;
    detail::check(hl_alloc(context().context(), &block, std::max<int64_t>(bytes, 1)));
    return {static_cast<char*>(block),
            [owner = context()](char* unused) { hl_free(owner.context(), unused); }};
  }

  void transfer(void* to, const void* from, int64_t bytes) override {
    detail::check(hl_transfer(context().context(), as_view(to, bytes), as_view(from, bytes)));
  }

  int sets_for(int64_t /*bytes*/) const override { return 1; }

  // By the host's clock, over calls that are queued back to back.
  double time_us(const TimedCall& call, int sets) override {
    constexpr double kSampleUs = 4000;
    constexpr int kSamples = 7;
    int count = sets;
    const auto batch = [&] {
      for (int i = 0; i < count; ++i) call(i % sets);
      context().synchronize();
    };
    batch();
    while (mean_us(1, batch) < kSampleUs) count *= 2;
    std::vector<double> samples(kSamples);
    for (double& sample : samples) sample = mean_us(1, batch) / count;
    return median(samples);
  }

 protected:
  void plain_copy(char* to, const char* from, int64_t bytes) override {
    detail::check(hl_transfer_async(context().context(), as_view(to, bytes), as_view(from, bytes)));
  }
};

}  // namespace

std::unique_ptr<Device> open_opencl(const std::string& name) {
  return std::make_unique<OpenclDevice>(name);
}

}  // namespace hl::harness
