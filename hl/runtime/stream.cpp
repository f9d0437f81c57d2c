#include "hl/runtime/stream.h"

#include "hl/runtime/gpu_device.h"

namespace hl::gpu {

Target& target() {
  thread_local Target current;
  return current;
}

bool available() { return device_count() > 0; }

Stream stream() { return target().stream; }

void set_stream(Stream stream) { target().stream = stream; }

void synchronize() { wait_for_stream("hl::gpu::synchronize"); }

}  // namespace hl::gpu
