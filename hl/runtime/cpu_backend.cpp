// The CPU as a context's device: all work is done when its call returns.

#include <unistd.h>

#include <chrono>
#include <cstring>

#include "hl/runtime/backend.h"
#include "hl/runtime/block_pool.h"
#include "hl/runtime/isa.h"
#include "hl/runtime/threads.h"

namespace hl::cpu {
namespace {

size_t bytes_in(int pages_setting) {
  return static_cast<size_t>(sysconf(pages_setting)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

class Event : public hl_event {
 public:
  Event() : hl_event({}) {}

  void record(const char* /*function*/) override { time_ = std::chrono::steady_clock::now(); }
  bool reached(const char* /*function*/) override { return true; }
  void synchronize(const char* /*function*/) override {}
  double seconds_since(const char* /*function*/, const hl_event& start) override {
    return std::chrono::duration<double>(time_ - static_cast<const Event&>(start).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_;
};

class Backend : public detail::Backend {
 public:
  detail::DeviceId device() const override { return {}; }
  gpu::Stream own_stream() const override { return nullptr; }
  std::optional<void*> enter(const char* /*function*/) override { return {}; }
  void leave(void* /*previous*/) noexcept override {}

  hl_device_info info(const char* /*function*/) override {
    hl_device_info info{};
    std::snprintf(info.description, sizeof(info.description), "CPU (%s)", name(isa()));
    info.processors = threads();
    info.total_bytes = total_bytes();
    info.free_bytes = bytes_in(_SC_AVPHYS_PAGES);
    return info;
  }

  void hand_over(const char* function, gpu::Stream next) override {
    if (next == nullptr) return;
    detail::fail(function, detail::text("stream is ", next, ", but the context is on the CPU"));
  }

  void wait_for(const char* function, hl_event& event) override { event.synchronize(function); }
  void synchronize(const char* /*function*/) override {}
  void drain(const char* /*function*/) override {}
  bool capturing(const char* /*function*/) override { return false; }

  std::unique_ptr<hl_event> make_event(const char* /*function*/) override {
    return std::make_unique<Event>();
  }

  std::unique_ptr<detail::Capture> make_capture(const char* /*function*/) override {
    return nullptr;
  }

  void* allocate(const char* /*function*/, hl_memory_kind /*kind*/, size_t bytes) override {
    return pool_.allocate(bytes);
  }
  void release(const char* /*function*/, void* block, size_t bytes) override {
    pool_.release(block, bytes);
  }
  size_t reserved_bytes(const char* /*function*/, hl_memory_kind /*kind*/) override {
    return pool_.reserved_bytes();
  }
  void trim(const char* /*function*/) override { pool_.trim(); }

  bool reaches(const char* /*function*/, const detail::Argument& /*matrix*/) override {
    return true;
  }

  void copy(const char* /*function*/, detail::ByteRows rows) override { rows.copy_on_host(); }

  void zero(const char* /*function*/, void* block, size_t bytes) override {
    std::memset(block, 0, bytes);
  }

 private:
  detail::BlockPool pool_;
};

}  // namespace

size_t total_bytes() {
  static const size_t total = bytes_in(_SC_PHYS_PAGES);  // Asking is a system call.
  return total;
}

std::unique_ptr<detail::Backend> open_backend() { return std::make_unique<Backend>(); }

}  // namespace hl::cpu
