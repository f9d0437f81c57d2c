// Stands in for the other gpu_ files in a build without CUDA.

#include "hl/runtime/backend.h"
#include "hl/runtime/gpu_device.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

[[noreturn]] void refuse(const char* function) {
  detail::fail(function, "this libhl was built without CUDA (HL_WITH_CUDA=OFF)",
               HL_ERROR_NO_DEVICE);
}

}  // namespace

int device_count() { return 0; }
void push_range(const char* /*name*/) {}
void pop_range() {}
void wait_for_stream(const char* function) { refuse(function); }
std::unique_ptr<detail::Backend> open_backend(const char* function, int /*device*/) {
  refuse(function);
}
DeviceFacts device_facts(const char* function) { refuse(function); }
int current_device(const char* function) { refuse(function); }
Stream explicit_stream() { return stream(); }
void check(const char* function, int /*status*/) { refuse(function); }
Workspace workspace(const char* function, int64_t /*relay_bytes*/) { refuse(function); }
uint32_t fault_code(const char* function, const detail::ApplyOperand& /*operand*/) {
  refuse(function);
}
uint32_t value_fault_code(const char* function, const std::string& /*problem*/,
                          const char* /*preposition*/) {
  refuse(function);
}

}  // namespace hl::gpu
