// Stands in for gpu_device.cpp and gpu_workspace.cpp in a build without CUDA.

#include "hl/runtime/gpu_device.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

[[noreturn]] void refuse(const char* function) {
  detail::fail(function, "this libhl was built without CUDA (HL_WITH_CUDA=OFF)");
}

}  // namespace

bool available() { return false; }
void synchronize() { refuse("hl::gpu::synchronize"); }
DeviceFacts device_facts(const char* function) { refuse(function); }
int current_device(const char* function) { refuse(function); }
Stream explicit_stream() { return stream(); }
void check(const char* function, int /*status*/) { refuse(function); }
Workspace workspace(const char* function) { refuse(function); }
uint32_t fault_code(const char* function, const detail::ApplyOperand& /*operand*/) {
  refuse(function);
}

}  // namespace hl::gpu
