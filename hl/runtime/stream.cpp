#include "hl/runtime/stream.h"

namespace hl::gpu {
namespace {

thread_local Stream current_stream = nullptr;

}  // namespace

Stream stream() { return current_stream; }

void set_stream(Stream stream) { current_stream = stream; }

}  // namespace hl::gpu
