#include "hl/harness/device.h"

#include <algorithm>
#include <random>

namespace hl::harness {

double Device::ceiling_us(int64_t bytes) {
  const int64_t length = bytes / 2;
  const int64_t slot = detail::round_up(length, 256);
  const int sets = sets_for(bytes);
  const std::shared_ptr<char> from = allocate(sets * slot);
  const std::shared_ptr<char> to = allocate(sets * slot);
  // Memory can move zeros faster than real data.
  std::vector<uint32_t> noise(1 << 16);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs should be alike.
  std::ranges::generate(noise, std::mt19937(1));
  fill_repeating(*this, from.get(), sets * slot, noise.data(), int64_t{sizeof(uint32_t)} << 16);
  return time_us(
      [&](int set) { plain_copy(to.get() + set * slot, from.get() + set * slot, length); }, sets);
}

std::unique_ptr<Device> open_device(const std::string& name) {
  if (name == "cpu") return open_cpu();
  if (name != "cuda") throw Error("the device is \"" + name + "\"; it must be cpu or cuda");
#ifdef HL_WITH_CUDA
  return open_gpu();
#else
  throw Error("the device is cuda, but this program was built without CUDA");
#endif
}

void fill_repeating(Device& device, char* to, int64_t bytes, const void* pattern,
                    int64_t pattern_bytes) {
  device.transfer(to, pattern, std::min(bytes, pattern_bytes));
  for (int64_t done = pattern_bytes; done < bytes; done *= 2) {
    device.transfer(to + done, to, std::min(done, bytes - done));
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace hl::harness
