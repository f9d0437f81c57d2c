// An OpenCL device as a context's device.

#include "hl/runtime/block_pool.h"
#include "hl/runtime/context.h"
#include "hl/runtime/opencl_copy.h"
#include "hl/runtime/opencl_interop.h"

namespace hl::opencl {
namespace {

using detail::text;

thread_local Queue* current_queue = nullptr;

class Event : public hl_event {
 public:
  explicit Event(detail::DeviceId owner) : hl_event(owner) {}

  /// Null until it is recorded.
  const cl::Event& marker() const { return marker_; }

  void record(const char* function) override {
    checked(function, [&] {
      current_queue->commands.enqueueMarkerWithWaitList(nullptr, &marker_);
      current_queue->commands.flush();
    });
  }

  bool reached(const char* function) override {
    return marker_() == nullptr || checked(function, [&] {
             return marker_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE;
           });
  }

  void synchronize(const char* function) override {
    if (marker_() != nullptr) checked(function, [&] { marker_.wait(); });
  }

  double seconds_since(const char* function, const hl_event& start) override {
    return static_cast<double>(nanoseconds(function) -
                               static_cast<const Event&>(start).nanoseconds(function)) /
           1e9;
  }

 private:
  int64_t nanoseconds(const char* function) const {
    return checked(function, [&] {
      const cl::CommandQueue queue = marker_.getInfo<CL_EVENT_COMMAND_QUEUE>();
      if ((queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_PROFILING_ENABLE) == 0) {
        detail::fail(function, "timing needs a queue that was made with CL_QUEUE_PROFILING_ENABLE",
                     HL_ERROR_UNSUPPORTED);
      }
      return static_cast<int64_t>(marker_.getProfilingInfo<CL_PROFILING_COMMAND_END>());
    });
  }

  cl::Event marker_;
};

void check_in_order(const char* function, const char* name, const cl::CommandQueue& queue) {
  if ((queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) return;
  detail::fail(function, text(name, " is ", queue(), ", which runs commands out of order"));
}

// The queue is in order, so a block that is released may go to the next caller at once.
class Backend : public detail::Backend {
 public:
  Backend(const char* function, const std::shared_ptr<Device>& owner, const cl::CommandQueue& own)
      : own_queue_(own),
        queue_(function, owner, own, false),
        buffers_({[this](size_t bytes) { return make_buffer(bytes); }, withdraw, 0}) {}
  // A driver that still compiles or runs at exit may crash.
  ~Backend() override { clFinish(queue_.commands()); }
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  Queue& queue() { return queue_; }

  detail::DeviceId device() const override { return {Place::opencl, queue_.device->index}; }
  gpu::Stream own_stream() const override { return reinterpret_cast<gpu::Stream>(own_queue_()); }
  std::optional<void*> enter(const char* /*function*/) override {
    return std::exchange(current_queue, &queue_);
  }
  void leave(void* previous) noexcept override { current_queue = static_cast<Queue*>(previous); }

  hl_device_info info(const char* function) override {
    const Device& own = *queue_.device;
    hl_device_info info{};
    std::snprintf(info.description, sizeof(info.description), "%s", own.name.c_str());
    info.processors = own.compute_units;
    info.total_bytes =
        checked(function, [&] { return own.handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(); });
    info.free_bytes = info.total_bytes - std::min(info.total_bytes, buffers_.reserved_bytes());
    return info;
  }

  void hand_over(const char* function, gpu::Stream next) override {
    if (next == nullptr) detail::fail(function, "stream is null, but OpenCL has no default queue");
    checked(function, [&] {
      const cl::CommandQueue given(reinterpret_cast<cl_command_queue>(next), true);
      if (given.getInfo<CL_QUEUE_CONTEXT>()() != queue_.device->context() ||
          given.getInfo<CL_QUEUE_DEVICE>()() != queue_.device->handle()) {
        detail::fail(function, text("stream is ", next, ", which is not on ", device().name(),
                                    " in its cl_context; use hl_opencl_context_create"));
      }
      check_in_order(function, "stream", given);
      Event queued(device());
      queued.record(function);
      queue_.commands = given;
      wait_for(function, queued);
    });
  }

  void wait_for(const char* function, hl_event& event) override {
    if (event.device != device()) return event.synchronize(function);
    const std::vector<cl::Event> markers = {static_cast<Event&>(event).marker()};
    if (markers[0]() == nullptr) return;
    checked(function, [&] {
      if (markers[0].getInfo<CL_EVENT_CONTEXT>()() != queue_.device->context()) {
        return event.synchronize(function);
      }
      queue_.commands.enqueueBarrierWithWaitList(&markers);
    });
  }

  void synchronize(const char* function) override {
    checked(function, [&] { queue_.finish(); });
  }
  void drain(const char* function) override {
    checked(function, [&] { queue_.commands.finish(); });
  }
  bool capturing(const char* /*function*/) override { return false; }

  std::unique_ptr<hl_event> make_event(const char* /*function*/) override {
    return std::make_unique<Event>(device());
  }

  std::unique_ptr<detail::Capture> make_capture(const char* /*function*/) override {
    return nullptr;
  }

  void* allocate(const char* function, hl_memory_kind kind, size_t bytes) override {
    return checked(function, [&] {
      void* block = pool_of(kind).allocate(bytes);
      if (block != nullptr || kind != HL_MEMORY_DEVICE) return block;
      const cl_ulong most = queue_.device->handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
      if (bytes <= most) return block;
      detail::fail(function,
                   text("out of memory: ", bytes, " bytes were asked for, and a buffer on ",
                        device().name(), " has at most ", most),
                   HL_ERROR_OUT_OF_MEMORY);
    });
  }
  void release(const char* /*function*/, void* block, size_t bytes) override {
    pool_of(find_buffer(block) ? HL_MEMORY_DEVICE : HL_MEMORY_PINNED).release(block, bytes);
  }
  size_t reserved_bytes(const char* /*function*/, hl_memory_kind kind) override {
    return pool_of(kind).reserved_bytes();
  }
  void trim(const char* function) override {
    synchronize(function);
    buffers_.trim();
    host_blocks_.trim();
  }

  // The engines find each operand's buffer.
  bool reaches(const char* /*function*/, const detail::Argument& /*matrix*/) override {
    return true;
  }

  void copy(const char* function, detail::ByteRows rows) override {
    checked(function, [&] { copy_rows(function, queue_, rows); });
  }

  void zero(const char* function, void* block, size_t bytes) override {
    checked(function, [&] {
      const BufferPlace place = queue_.locate(function, "block", block, bytes);
      queue_.commands.enqueueFillBuffer(place.buffer, cl_uchar{0}, place.offset, bytes);
    });
  }

 private:
  detail::BlockPool& pool_of(hl_memory_kind kind) {
    return kind == HL_MEMORY_DEVICE ? buffers_ : host_blocks_;
  }

  // Some drivers make a buffer of any size, and fail when it is first used.
  void* make_buffer(size_t bytes) {
    const Device& own = *queue_.device;
    if (bytes > own.handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()) return nullptr;
    const cl::Buffer buffer(
        clCreateBuffer(own.context(), CL_MEM_READ_WRITE, bytes, nullptr, nullptr));
    return buffer() != nullptr ? enrol(buffer) : nullptr;
  }

  cl::CommandQueue own_queue_;
  Queue queue_;
  detail::BlockPool buffers_;
  detail::BlockPool host_blocks_;
};

}  // namespace

std::unique_ptr<detail::Backend> open_backend(const char* function, int device) {
  try {
    return checked(function, [&] {
      const std::shared_ptr<Device> own = Device::numbered(function, device);
      return std::make_unique<Backend>(
          function, own, cl::CommandQueue(own->context, own->handle, CL_QUEUE_PROFILING_ENABLE));
    });
  } catch (const Error& error) {
    throw Error(error.what(), HL_ERROR_NO_DEVICE);
  }
}

std::unique_ptr<detail::Backend> backend_on_queue(const char* function, void* queue) {
  return checked(function, [&] {
    const cl::CommandQueue given(static_cast<cl_command_queue>(queue), true);
    check_in_order(function, "queue", given);
    return std::make_unique<Backend>(function, Device::of(given), given);
  });
}

Queue& queue_of(hl_context& context) { return static_cast<Backend&>(*context.backend).queue(); }

std::pair<void*, size_t> buffer_around(const char* function, hl_context& context,
                                       const void* pointer) {
  return checked(function, [&] {
    const BufferPlace place = queue_of(context).locate(function, "pointer", pointer, 1);
    return std::pair<void*, size_t>(place.buffer(), place.offset);
  });
}

void* adopt_buffer(const char* function, hl_context& context, void* buffer) {
  return checked(function, [&] {
    const cl::Buffer given(static_cast<cl_mem>(buffer), true);
    if (given.getInfo<CL_MEM_CONTEXT>()() != queue_of(context).device->context()) {
      detail::fail(function, text("buffer is ", buffer, ", which is in another cl_context"));
    }
    void* start = enrol(given);
    if (start == nullptr) throw std::bad_alloc();
    context.memory.adopt(
        start, given.getInfo<CL_MEM_SIZE>(),
        {nullptr, [](void*, void* block, size_t, void*) { withdraw(block); }, nullptr});
    return start;
  });
}

}  // namespace hl::opencl
