#include "hl/opencl/launch.h"

#include <algorithm>

#include "hl/opencl/tuning.h"
#include "hl/ops/text_kernels.h"
#include "hl/runtime/context.h"
#include "hl/runtime/threads.h"

namespace hl::opencl {

void on_queue(const char* function, hl_context& context,
              const std::function<void(Queue&)>& queue_work) {
  checked(function, [&] {
    if (context.place() == Place::opencl) return queue_work(queue_of(context));
    hl_context::Handle& handle = context.opencl_queue;
    const std::lock_guard lock(handle.mutex);
    if (handle.value == nullptr) {
      const std::shared_ptr<Device> device = Device::of_host(function);
      handle.value = std::make_shared<Queue>(
          function, device, cl::CommandQueue(device->context, device->handle), true);
    }
    Queue& queue = *static_cast<Queue*>(handle.value.get());
    try {
      queue_work(queue);
    } catch (...) {
      queue.commands.finish();  // The caller may free its memory next.
      throw;
    }
    queue.finish();
  });
}

TextProgram& program_for(Queue& queue, const detail::TextCall& call, const char* file,
                         uint32_t variant, const std::function<std::string()>& definitions) {
  using Programs = detail::TextKernels<TextProgram>;
  Device& device = *queue.device;
  std::call_once(device.kernels_made, [&] { device.kernels = std::make_shared<Programs>(); });
  const uint64_t whole_variant =
      uint64_t{variant} << 32 | queue.group_items << 1 | (queue.host_memory ? 1 : 0);
  return static_cast<Programs*>(device.kernels.get())->get(call, whole_variant, [&] {
    return std::make_unique<TextProgram>(queue, call, file, definitions());
  });
}

uint32_t tiles_a_group(const Queue& queue, int64_t tiles, int64_t elements) {
  if (queue.group_items > 1) return 1;
  const int cores = queue.host_memory ? cpu::threads() : queue.device->compute_units;
  return detail::ceil_div(tiles, std::clamp<int64_t>(elements / tuning::kCoreElements, 1, cores));
}

}  // namespace hl::opencl
