// hl_opencl.h.

#include <tuple>

#include "hl/api/c/status.h"
#include "hl/runtime/context.h"
#include "hl/runtime/opencl_interop.h"
#include "hl_opencl.h"

using hl::api::guarded;

namespace {

hl_context& on_opencl(const char* function, hl_context* ctx) {
  if (HL_REQUIRE(ctx).place() != hl::Place::opencl) {
    hl::detail::fail(function, "ctx is on " + ctx->device.name() + ", not on an OpenCL device");
  }
  return *ctx;
}

}  // namespace

hl_status hl_opencl_context_create(hl_context** out, void* queue) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    if (queue == nullptr) hl::api::fail_null(function, "queue");
    *out = new hl_context(hl::opencl::backend_on_queue(function, queue));
  });
}

hl_status hl_opencl_get_buffer(hl_context* ctx, const void* pointer, void** buffer,
                               size_t* offset) {
  return guarded(__func__, [&](const char* function) {
    std::tie(HL_REQUIRE(buffer), HL_REQUIRE(offset)) =
        hl::opencl::buffer_around(function, on_opencl(function, ctx), pointer);
  });
}

hl_status hl_opencl_adopt_buffer(hl_context* ctx, void** out, void* buffer) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    if (buffer == nullptr) hl::api::fail_null(function, "buffer");
    *out = hl::opencl::adopt_buffer(function, on_opencl(function, ctx), buffer);
  });
}
