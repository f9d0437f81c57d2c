#include "hl/runtime/stream.h"

#include "hl/runtime/gpu_device.h"

namespace hl::gpu {
namespace {

thread_local Stream current_stream = nullptr;

}  // namespace

bool available() { return device_count() > 0; }

Stream stream() { return current_stream; }

void set_stream(Stream stream) { current_stream = stream; }

Stream exchange_stream(Stream stream) { return std::exchange(current_stream, stream); }

void synchronize() { wait_for_stream("hl::gpu::synchronize"); }

}  // namespace hl::gpu
