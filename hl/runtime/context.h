#pragma once

#include "hl/runtime/memory.h"
#include "hl/runtime/profile.h"
#include "hl/runtime/recording.h"
#include "hl/runtime/scope.h"

/// What hl.h calls a context. Any thread may use any member.
struct hl_context {
  /// `name` is as for hl_context_create().
  hl_context(const char* function, const std::string& name);
  explicit hl_context(std::unique_ptr<hl::detail::Backend> opened);
  ~hl_context();
  hl_context(const hl_context&) = delete;
  hl_context& operator=(const hl_context&) = delete;

  hl::Place place() const { return device.place; }

  /// A kernel that is given a host pointer ends the CUDA context for the whole process. Asking CUDA
  /// is slow, so each answer is kept for the 2 MiB around the address.
  void check_reachable(const char* function, const hl::detail::Argument& matrix) {
    const uintptr_t region = (reinterpret_cast<uintptr_t>(matrix.data) >> 21) + 1;
    std::atomic<uintptr_t>& known = reachable_regions_[region % std::size(reachable_regions_)];
    if (known.load(std::memory_order_relaxed) == region) return;
    const hl::gpu::StreamScope uncaptured(stream);
    if (backend->reaches(function, matrix)) known.store(region, std::memory_order_relaxed);
  }

  /// In the context's scope. Null for 0 bytes.
  void* allocate(const char* function, hl_memory_kind kind, size_t bytes) {
    hl::detail::Recorder* recorder = hl::detail::Recorder::of_thread(*this);
    return recorder != nullptr ? recorder->allocate(function, kind, bytes)
                               : memory.allocate(function, kind, bytes);
  }

  void zero(const char* function, void* block, size_t bytes);

  void set_stream(const char* function, hl::gpu::Stream next);

  /// Later work starts after what `other` has queued.
  void wait_for(const char* function, hl_context& other);

  /// Checks and queues a copy between matrices in host memory or on this device.
  void transfer(const char* function, const hl::detail::Argument& to,
                const hl::detail::Argument& from, bool wait);

  const std::unique_ptr<hl::detail::Backend> backend;
  const hl::detail::DeviceId device;
  const int gpu;  // CUDA's number for the device, else -1.
  std::atomic<hl::gpu::Stream> stream;
  std::atomic<int> threads{0};  // 0 leaves it to the calling thread.
  std::atomic<bool> tf32{false};
  hl::detail::Memory memory;
  hl::detail::Profile profile;
  hl::detail::Recordings recordings;

  /// A library's handle, which its engine makes on first use and uses under the lock.
  struct Handle {
    std::mutex mutex;
    std::shared_ptr<void> value;
  } blas, opencl_queue;

 private:
  std::atomic<uintptr_t> reachable_regions_[1021] = {};
};

namespace hl::detail {

/// Memory on the device for the length of an op, in the context's scope.
class Temporary {
 public:
  Temporary(const char* function, hl_context& context, size_t bytes)
      : context_(context), data_(context.allocate(function, HL_MEMORY_DEVICE, bytes)) {}
  ~Temporary() { release_quietly(context_, data_); }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  char* data() const { return static_cast<char*>(data_); }

  /// For destructors. It can fail only when the device is lost, and its memory with it.
  static void release_quietly(hl_context& context, void* block) noexcept;

 private:
  hl_context& context_;
  void* data_;
};

}  // namespace hl::detail
