#pragma once

#include <memory>
#include <string>

#include "hl/api/check.h"
#include "hl/core/view.h"
#include "hl/runtime/stream.h"

namespace hl {

/// A shared handle on a context: a device, a stream and memory. The context lives as long as any
/// handle on it, or any matrix. hl.h describes each setting.
class HL_API Device {
 public:
  /// The calling thread's default context, on the device that "auto" first gave in the process.
  Device();
  /// A new context on "auto", "cpu", "cuda", "cuda:N", "opencl" or "opencl:N".
  explicit Device(const std::string& name);
  // There is no move, so a handle is never empty.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  ~Device() = default;

  /// A context that the caller made, and keeps until the last handle and matrix are gone.
  static Device borrow(hl_context* context);

  /// Sets what Device() gives on the calling thread.
  static void set_default(const Device& device);

  hl_context* context() const { return context_.get(); }

  /// CUDA's number for the GPU; -1 for any other device.
  int gpu() const;
  Place place() const;
  /// "cpu", or such as "cuda:0".
  std::string name() const;

  hl_device_info info() const { return get<hl_device_info>(hl_get_device_info); }
  void synchronize() const { detail::check(hl_synchronize(context())); }
  void set_threads(int count) const { detail::check(hl_set_threads(context(), count)); }
  void set_tf32(bool allowed) const { detail::check(hl_set_tf32(context(), allowed)); }

  gpu::Stream stream() const { return static_cast<gpu::Stream>(get<void*>(hl_get_stream)); }
  void set_stream(gpu::Stream stream) const { detail::check(hl_set_stream(context(), stream)); }
  void use_own_stream() const { detail::check(hl_use_own_stream(context())); }
  void wait_for(const Device& other) const {
    detail::check(hl_wait_context(context(), other.context()));
  }

  hl_memory_stats memory_stats(hl_memory_kind kind = HL_MEMORY_DEVICE) const {
    return get<hl_memory_stats>(hl_get_memory_stats, kind);
  }
  void trim() const { detail::check(hl_trim(context())); }

  void set_profiling(bool on) const { detail::check(hl_set_profiling(context(), on)); }
  void reset_profile() const { detail::check(hl_profile_reset(context())); }
  std::string profile_table() const { return get<const char*>(hl_profile_table); }

 private:
  explicit Device(std::shared_ptr<hl_context> context) : context_(std::move(context)) {}

  template <class Result, class Getter, class... More>
  Result get(Getter getter, More... more) const {
    Result result{};
    detail::check(getter(context(), more..., &result));
    return result;
  }

  std::shared_ptr<hl_context> context_;
};

}  // namespace hl
