// What a context needs from its kind of device, apart from the engines.
#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <optional>

#include "hl/core/argument.h"
#include "hl/runtime/device_id.h"
#include "hl/runtime/stream.h"

/// A point in a device's work. `function` names the caller in errors, here and below.
struct hl_event {
  explicit hl_event(hl::detail::DeviceId owner) : device(owner) {}
  virtual ~hl_event() = default;

  /// On the current stream.
  virtual void record(const char* function) = 0;
  virtual bool reached(const char* function) = 0;
  virtual void synchronize(const char* function) = 0;
  /// Both events are on one device, and have been reached.
  virtual double seconds_since(const char* function, const hl_event& start) = 0;

  const hl::detail::DeviceId device;
  bool recorded = false;
};

namespace hl::detail {

/// `rows` runs of `row_bytes`, to be copied.
struct ByteRows {
  char* to;
  int64_t to_pitch;
  const char* from;
  int64_t from_pitch;
  int64_t rows;
  int64_t row_bytes;

  void join_if_packed() {
    if (to_pitch == row_bytes && from_pitch == row_bytes) row_bytes *= std::exchange(rows, 1);
  }

  void copy_on_host() {
    join_if_packed();
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(to + row * to_pitch, from + row * from_pitch, row_bytes);
    }
  }
};

/// Gathers the work that is queued on a stream of its own into graphs.
class Capture {
 public:
  /// Queues a graph on the current stream.
  using Launch = std::function<void(const char* function)>;

  virtual ~Capture() = default;

  virtual gpu::Stream stream() const = 0;
  virtual void begin(const char* function) = 0;
  /// Empty if there was no work.
  virtual Launch end(const char* function) = 0;
};

/// Everything but enter() and the destructor is called between enter() and leave(), with the
/// context's stream as the thread's current one.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DeviceId device() const = 0;
  /// On an OpenCL device, a stream is a cl_command_queue.
  virtual gpu::Stream own_stream() const = 0;

  /// Makes the device the thread's current one. Unless it gives nothing, leave() takes
  /// the result and undoes that.
  virtual std::optional<void*> enter(const char* function) = 0;
  virtual void leave(void* previous) noexcept = 0;

  /// All but `name` and `gpu`.
  virtual hl_device_info info(const char* function) = 0;

  /// Refuses a stream that the device cannot use, and else queues it behind the current one.
  virtual void hand_over(const char* function, gpu::Stream next) = 0;
  virtual void wait_for(const char* function, hl_event& event) = 0;
  virtual void synchronize(const char* function) = 0;
  /// Waits for all the device's streams.
  virtual void drain(const char* function) = 0;
  /// Whether work goes into a graph, and does not run.
  virtual bool capturing(const char* function) = 0;
  virtual std::unique_ptr<hl_event> make_event(const char* function) = 0;
  /// Null if the device has no graphs.
  virtual std::unique_ptr<Capture> make_capture(const char* function) = 0;

  /// Null if there is not enough memory.
  virtual void* allocate(const char* function, hl_memory_kind kind, size_t bytes) = 0;
  virtual void release(const char* function, void* block, size_t bytes) = 0;
  virtual size_t reserved_bytes(const char* function, hl_memory_kind kind) = 0;
  /// Waits for the stream first.
  virtual void trim(const char* function) = 0;

  /// Whether the device can use the matrix's first element. Throws if it is known not to.
  virtual bool reaches(const char* function, const Argument& matrix) = 0;
  virtual void copy(const char* function, ByteRows rows) = 0;
  virtual void zero(const char* function, void* block, size_t bytes) = 0;
};

}  // namespace hl::detail

namespace hl::cpu {

std::unique_ptr<detail::Backend> open_backend();

/// The machine's memory.
size_t total_bytes();

}  // namespace hl::cpu

namespace hl::gpu {

inline constexpr int kMostFreeMemory = -1;

/// Throws, with HL_ERROR_NO_DEVICE, if the device cannot be used.
std::unique_ptr<detail::Backend> open_backend(const char* function, int device);

}  // namespace hl::gpu

namespace hl::opencl {

inline constexpr int kFirstGpu = -1;

/// 0 without a driver.
int device_count();

/// Throws, with HL_ERROR_NO_DEVICE, if the device cannot be used.
std::unique_ptr<detail::Backend> open_backend(const char* function, int device);

}  // namespace hl::opencl
