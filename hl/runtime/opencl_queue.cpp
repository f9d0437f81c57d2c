#include "hl/runtime/opencl_queue.h"

#include <algorithm>
#include <cstdlib>

namespace hl::opencl {
namespace {

using detail::text;

constexpr size_t kMostGroupItems = 256;

// A CPU's core is best left to loop over consecutive elements.
size_t group_items_for(const char* function, const Device& device, bool host_memory) {
  size_t most = kMostGroupItems;
  while (most > device.most_group_items) most /= 2;
  const char* chosen = host_memory ? nullptr : std::getenv("HL_OPENCL_GROUP");
  if (chosen == nullptr || *chosen == '\0') return device.is_cpu ? 1 : most;
  for (size_t items = 1; items <= most; items *= 2) {
    if (std::to_string(items) == chosen) return items;
  }
  detail::fail(function,
               text("HL_OPENCL_GROUP is \"", chosen, "\"; it must be a power of two up to ", most));
}

}  // namespace

Queue::Queue(const char* function, std::shared_ptr<Device> owner, cl::CommandQueue queue,
             bool in_host_memory)
    : device(std::move(owner)),
      host_memory(in_host_memory),
      group_items(group_items_for(function, *device, host_memory)),
      commands(std::move(queue)) {
  cl_uint none = 0;
  faults_ = cl::Buffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof(none), &none);
}

BufferPlace Queue::locate(const char* function, const char* name, const void* address,
                          size_t bytes) const {
  if (host_memory) return {{}, nullptr, reinterpret_cast<uintptr_t>(address), bytes};
  if (bytes == 0) return {};
  std::optional<BufferPlace> place = find_buffer(address);
  if (!place || place->context != device->context()) {
    detail::fail(function, text(name, " is ", address, ", which opencl:", device->index,
                                " cannot reach: it is ",
                                place ? "in another cl_context" : "no OpenCL buffer, or freed"));
  }
  if (bytes > place->bytes_left) {
    detail::fail(function, text(name, " spans ", bytes, " bytes, but its buffer ends after ",
                                place->bytes_left));
  }
  return std::move(*place);
}

cl_uint Queue::fault_code(const char* function, const std::string& problem) {
  const std::string message = text(function, ": ", problem);
  const std::lock_guard lock(mutex_);
  const size_t index = std::ranges::find(fault_messages_, message) - fault_messages_.begin();
  if (index == fault_messages_.size()) fault_messages_.push_back(message);
  return static_cast<cl_uint>(index + 1);
}

void Queue::finish() {
  commands.finish();
  const std::lock_guard lock(mutex_);
  if (fault_messages_.empty()) return;
  cl_uint code = 0;
  commands.enqueueReadBuffer(faults_, CL_TRUE, 0, sizeof(code), &code);
  if (code == 0) return;
  const cl_uint none = 0;
  commands.enqueueWriteBuffer(faults_, CL_TRUE, 0, sizeof(none), &none);
  throw Error(fault_messages_.at(code - 1));
}

}  // namespace hl::opencl
