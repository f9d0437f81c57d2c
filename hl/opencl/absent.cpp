// Stands in for this folder, and for the runtime's opencl_ files, in a build without OpenCL.

#include "hl/ops/text_call.h"
#include "hl/runtime/opencl_interop.h"

namespace hl::opencl {
namespace {

[[noreturn]] void refuse(const char* function, hl_status status) {
  detail::fail(function,
               "this libhl was built without OpenCL; install opencl-clhpp-headers, and build it "
               "with HL_WITH_OPENCL=ON",
               status);
}

}  // namespace

int device_count() { return 0; }
std::unique_ptr<detail::Backend> open_backend(const char* function, int /*device*/) {
  refuse(function, HL_ERROR_NO_DEVICE);
}
std::unique_ptr<detail::Backend> backend_on_queue(const char* function, void* /*queue*/) {
  refuse(function, HL_ERROR_NO_DEVICE);
}
std::pair<void*, size_t> buffer_around(const char* function, hl_context& /*context*/,
                                       const void* /*pointer*/) {
  refuse(function, HL_ERROR_UNSUPPORTED);
}
void* adopt_buffer(const char* function, hl_context& /*context*/, void* /*buffer*/) {
  refuse(function, HL_ERROR_UNSUPPORTED);
}
void run(hl_context& /*context*/, const detail::TextCall& call,
         const detail::ApplyLayout& /*layout*/) {
  refuse(call.function, HL_ERROR_UNSUPPORTED);
}
void run(hl_context& /*context*/, const detail::TextCall& call, detail::Axis /*axis*/,
         const detail::ReduceLayout& /*layout*/) {
  refuse(call.function, HL_ERROR_UNSUPPORTED);
}

}  // namespace hl::opencl
