// A CUDA device as a context's device.

#include <unordered_set>
#include <vector>

#include "hl/runtime/backend.h"
#include "hl/runtime/gpu_capture.h"
#include "hl/runtime/gpu_copy.h"
#include "hl/runtime/gpu_pools.h"

namespace hl::gpu {
namespace {

using detail::text;

class Event : public hl_event {
 public:
  Event(const char* function, const Primary& primary, unsigned flags)
      : hl_event({Place::gpu, primary.device()}), primary_(primary) {
    check(function, cudaEventCreateWithFlags(&handle_, flags));
  }
  ~Event() override {
    primary_.if_running([this] { cudaEventDestroy(handle_); });
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  cudaEvent_t handle() const { return handle_; }

  void record(const char* function) override {
    check(function, cudaEventRecord(handle_, explicit_stream()));
  }

  bool reached(const char* function) override {
    const cudaError_t status = primary_.with(function, [this] {
      const RelaxedCapture relaxed;
      return cudaEventQuery(handle_);
    });
    if (status != cudaErrorNotReady) check(function, status);
    return status == cudaSuccess;
  }

  void synchronize(const char* function) override {
    check(function, primary_.with(function, [this] {
      const RelaxedCapture relaxed;
      return cudaEventSynchronize(handle_);
    }));
  }

  double seconds_since(const char* function, const hl_event& start) override {
    float milliseconds = 0;
    check(function, primary_.with(function, [&] {
      return cudaEventElapsedTime(&milliseconds, static_cast<const Event&>(start).handle_, handle_);
    }));
    return milliseconds / 1e3;
  }

 private:
  Primary primary_;
  cudaEvent_t handle_ = nullptr;
};

class Backend : public detail::Backend {
 public:
  Backend(const char* function, int index) : primary_(function, index) {
    primary_.with(function, [&] {
      const RelaxedCapture relaxed;
      pools_ = Pools::of(function, primary_);
      check(function, cudaDeviceGetAttribute(&reaches_any_host_memory_,
                                             cudaDevAttrPageableMemoryAccess, index));
      // Ordered with the legacy stream, where cudaMemcpy and most frameworks work by default.
      check(function, cudaStreamCreate(&own_stream_));
    });
  }
  ~Backend() override {
    primary_.if_running([this] {
      const RelaxedCapture relaxed;
      free_all(own_stream_);
      cudaStreamDestroy(own_stream_);
    });
  }
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  detail::DeviceId device() const override { return {Place::gpu, gpu()}; }
  Stream own_stream() const override { return own_stream_; }
  std::optional<void*> enter(const char* function) override {
    CUcontext previous = primary_.enter(function);
    return previous != primary_.handle() ? std::optional<void*>(previous) : std::nullopt;
  }
  void leave(void* previous) noexcept override { primary_.leave(static_cast<CUcontext>(previous)); }

  hl_device_info info(const char* function) override {
    cudaDeviceProp properties{};
    check(function, cudaGetDeviceProperties(&properties, gpu()));
    hl_device_info info{};
    std::snprintf(info.description, sizeof(info.description), "%s", properties.name);
    info.processors = properties.multiProcessorCount;
    info.capability = 10 * properties.major + properties.minor;
    check(function, cudaMemGetInfo(&info.free_bytes, &info.total_bytes));
    return info;
  }

  // A graph cannot wait for work outside it, nor the other way round.
  void hand_over(const char* function, Stream next) override {
    if (next == nullptr) next = cudaStreamLegacy;
    if (is_capturing(function, next)) return;
    if (context_of(function, next) != primary_.handle()) {
      detail::fail(function, text("stream is ", next, ", which is not on cuda:", gpu(),
                                  ", or not in its primary context"));
    }
    if (capturing(function)) return;
    Event queued(function, primary_, cudaEventDisableTiming);
    queued.record(function);
    check(function, cudaStreamWaitEvent(next, queued.handle()));
  }

  void wait_for(const char* function, hl_event& event) override {
    if (event.device.place != Place::gpu) return event.synchronize(function);
    check(function, cudaStreamWaitEvent(explicit_stream(), static_cast<Event&>(event).handle()));
  }

  void synchronize(const char* function) override {
    const RelaxedCapture relaxed;
    wait_for_stream(function);
  }
  void drain(const char* function) override { check(function, cudaDeviceSynchronize()); }
  bool capturing(const char* function) override {
    return is_capturing(function, explicit_stream());
  }

  std::unique_ptr<hl_event> make_event(const char* function) override {
    return std::make_unique<Event>(function, primary_, cudaEventDefault);
  }

  std::unique_ptr<detail::Capture> make_capture(const char* function) override {
    return gpu::make_capture(function, primary_);
  }

  void* allocate(const char* function, hl_memory_kind kind, size_t bytes) override {
    const RelaxedCapture relaxed;
    void* block = pools_->allocate(function, kind, bytes);
    if (block != nullptr && kind == HL_MEMORY_DEVICE && capturing(function)) {
      const std::lock_guard lock(capture_mutex_);
      graph_blocks_.insert(block);
    }
    return block;
  }

  // A graph can free only what a graph allocated. Other blocks wait until the capture has ended.
  void release(const char* function, void* block, size_t /*bytes*/) override {
    const RelaxedCapture relaxed;
    const std::lock_guard lock(capture_mutex_);
    if (graph_blocks_.erase(block) != 0)
      return check(function, cudaFreeAsync(block, explicit_stream()));
    unfreed_.push_back(block);
    if (!capturing(function)) check(function, free_all(explicit_stream()));
  }

  size_t reserved_bytes(const char* function, hl_memory_kind kind) override {
    const RelaxedCapture relaxed;
    return pools_->reserved_bytes(function, kind);
  }

  void trim(const char* function) override {
    const RelaxedCapture relaxed;
    {
      const std::lock_guard lock(capture_mutex_);
      if (!capturing(function)) check(function, free_all(explicit_stream()));
    }
    wait_for_stream(function);
    pools_->trim(function);
  }

  bool reaches(const char* function, const detail::Argument& matrix) override {
    cudaPointerAttributes attributes{};
    check(function, cudaPointerGetAttributes(&attributes, matrix.data));
    const bool host = attributes.type == cudaMemoryTypeUnregistered;
    if (host ? reaches_any_host_memory_ != 0 : attributes.devicePointer != nullptr) return true;
    if (capturing(function)) return false;  // What a graph allocates has no memory behind it yet.
    detail::fail(function, text(matrix.names->data, " is ", matrix.data, ", which cuda:", gpu(),
                                " cannot reach: it is ",
                                host ? "host memory, or freed" : "on another device"));
  }

  void copy(const char* function, detail::ByteRows rows) override { copy_rows(function, rows); }

  void zero(const char* function, void* block, size_t bytes) override {
    check(function, cudaMemsetAsync(block, 0, bytes, explicit_stream()));
  }

 private:
  int gpu() const { return primary_.device(); }

  cudaError_t free_all(cudaStream_t stream) {
    cudaError_t status = cudaSuccess;
    for (; !unfreed_.empty() && status == cudaSuccess; unfreed_.pop_back()) {
      status = cudaFreeAsync(unfreed_.back(), stream);
    }
    return status;
  }

  Primary primary_;
  std::shared_ptr<Pools> pools_;
  std::mutex capture_mutex_;
  std::unordered_set<void*> graph_blocks_;
  std::vector<void*> unfreed_;
  cudaStream_t own_stream_ = nullptr;
  int reaches_any_host_memory_ = 0;
};

int device_with_most_free_memory(const char* function, int count) {
  int best = 0;
  std::optional<size_t> most;
  for (int device = 0; device < count && count > 1; ++device) {
    if (const std::optional<size_t> free = free_bytes_on(function, device); free > most) {
      best = device;
      most = free;
    }
  }
  return best;
}

}  // namespace

std::unique_ptr<detail::Backend> open_backend(const char* function, int device) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    detail::fail(function, text("there is no usable GPU: ", cudaGetErrorString(status)),
                 HL_ERROR_NO_DEVICE);
  }
  if (device >= count) {
    detail::fail(function, text("device is \"cuda:", device, "\", but the GPU count is ", count),
                 HL_ERROR_NO_DEVICE);
  }
  if (device == kMostFreeMemory) device = device_with_most_free_memory(function, count);
  try {
    return std::make_unique<Backend>(function, device);
  } catch (const Error& error) {
    throw Error(text(error.what(), ", on opening cuda:", device), HL_ERROR_NO_DEVICE);
  }
}

}  // namespace hl::gpu
