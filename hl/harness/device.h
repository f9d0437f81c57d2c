// Memory and timing on either device.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hl/api/classes/device.h"
#include "hl_base.h"

namespace hl::harness {

/// One call of the code being timed, on the given set of operands.
using TimedCall = std::function<void(int set)>;

class Device {
 public:
  virtual ~Device() = default;

  /// For calls to libhl. Its stream is in order with the legacy one, and so with transfer().
  const hl::Device& context() const { return context_; }
  Place place() const { return context_.place(); }
  virtual std::string description() const = 0;

  /// Aligned to 256 bytes. Throws if there is not enough.
  virtual std::shared_ptr<char> allocate(int64_t bytes) = 0;

  /// Either side may be host memory. Waits for earlier work, and for the copy.
  virtual void transfer(void* to, const void* from, int64_t bytes) = 0;

  /// How many sets of operands, of `bytes` each, timing rotates through.
  virtual int sets_for(int64_t bytes) const = 0;

  /// The median microseconds a call.
  virtual double time_us(const TimedCall& call, int sets) = 0;

  /// The time of a plain copy that reads and writes `bytes` in all.
  double ceiling_us(int64_t bytes);

 protected:
  explicit Device(const std::string& name) : context_(name) {}
  virtual void plain_copy(char* to, const char* from, int64_t bytes) = 0;

 private:
  hl::Device context_;
};

/// "cpu" or "cuda". Throws if there is no such device.
std::unique_ptr<Device> open_device(const std::string& name);

std::unique_ptr<Device> open_cpu();
std::unique_ptr<Device> open_gpu();
/// "opencl" or "opencl:N".
std::unique_ptr<Device> open_opencl(const std::string& name);

/// The median host microseconds to queue one call on the GPU, and one empty kernel with <<<>>>.
struct HostTimes {
  double call_us;
  double bare_launch_us;
};
HostTimes time_queueing(const Device& device, const TimedCall& call);

/// Fills `bytes` of the device's memory with `pattern`, over and over.
void fill_repeating(Device& device, char* to, int64_t bytes, const void* pattern,
                    int64_t pattern_bytes);

double median(std::vector<double> values);

/// An array on a device.
template <class T>
class Buffer {
 public:
  Buffer(Device& device, int64_t size)
      : device_(&device), size_(size), memory_(device.allocate(bytes())) {}

  Buffer(Device& device, const std::vector<T>& values)
      : Buffer(device, static_cast<int64_t>(values.size())) {
    device.transfer(data(), values.data(), bytes());
  }

  T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  View<T> view(int64_t rows, int64_t cols) const {
    return {data(), rows, cols, cols, device_->place()};
  }

  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    device_->transfer(values.data(), data(), bytes());
    return values;
  }

 private:
  int64_t bytes() const { return size_ * static_cast<int64_t>(sizeof(T)); }

  Device* device_;
  int64_t size_;
  std::shared_ptr<char> memory_;
};

}  // namespace hl::harness
