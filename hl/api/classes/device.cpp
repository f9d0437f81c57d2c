#include "hl/api/classes/device.h"

#include "hl/runtime/context.h"

namespace hl {
namespace {

// Destructors of other thread-local or global objects may call hl after `thread_default` is gone.
thread_local bool thread_ending = false;

struct ThreadDefault {
  std::shared_ptr<hl_context> context;
  ~ThreadDefault() { thread_ending = true; }
};
thread_local ThreadDefault thread_default;

std::shared_ptr<hl_context> open(const std::string& name) {
  return std::make_shared<hl_context>("hl::Device", name);
}

// "auto" is settled once: threads that chose for themselves could choose different GPUs.
std::shared_ptr<hl_context> open_default() {
  std::shared_ptr<hl_context> first;
  static const detail::DeviceId chosen = (first = open("auto"))->device;
  return first != nullptr ? first : open(chosen.name());
}

// cudaDeviceReset() ends a context.
bool has_ended(hl_context& context) {
  try {
    const detail::ContextScope scope("", context);
    return false;
  } catch (const Error&) {
    return true;
  }
}

std::shared_ptr<hl_context> default_context() {
  if (thread_ending) return open_default();
  std::shared_ptr<hl_context>& context = thread_default.context;
  if (context == nullptr || has_ended(*context)) context = open_default();
  return context;
}

}  // namespace

Device::Device() : context_(default_context()) {}

Device::Device(const std::string& name) : context_(open(name)) {}

Device Device::borrow(hl_context* context) {
  if (context == nullptr) detail::fail("hl::Device::borrow", "context is null");
  return Device(std::shared_ptr<hl_context>(std::shared_ptr<void>(), context));
}

void Device::set_default(const Device& device) {
  if (!thread_ending) thread_default.context = device.context_;
}

int Device::gpu() const { return context_->gpu; }

Place Device::place() const { return context_->place(); }

std::string Device::name() const { return context_->device.name(); }

}  // namespace hl
