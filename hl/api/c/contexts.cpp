// hl.h: contexts, their settings, and their profiles.

#include <algorithm>

#include "hl/api/c/status.h"
#include "hl/runtime/context.h"
#include "hl/runtime/gpu_device.h"
#include "hl/runtime/threads.h"

using hl::api::guarded;
using hl::detail::ContextScope;

int hl_gpu_count() { return hl::gpu::device_count(); }

int hl_opencl_count() { return hl::opencl::device_count(); }

hl_status hl_context_create(hl_context** out, const char* device) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    *out = new hl_context(function, &HL_REQUIRE(device));
  });
}

void hl_context_destroy(hl_context* ctx) { delete ctx; }

hl_status hl_get_device_info(hl_context* ctx, hl_device_info* out) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    HL_REQUIRE(out) = ctx->backend->info(function);
    out->gpu = ctx->gpu;
    std::snprintf(out->name, sizeof(out->name), "%s", ctx->device.name().c_str());
  });
}

hl_status hl_synchronize(hl_context* ctx) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    hl::detail::refuse_while_recording(function, *ctx, "wait for the device");
    ctx->backend->synchronize(function);
  });
}

hl_status hl_set_threads(hl_context* ctx, int count) {
  return guarded(__func__, [&](const char* function) {
    hl::cpu::check_thread_count(function, count);
    HL_REQUIRE(ctx).threads = count;
  });
}

hl_status hl_set_tf32(hl_context* ctx, int allowed) {
  return guarded(__func__, [&](const char* function) { HL_REQUIRE(ctx).tf32 = allowed != 0; });
}

hl_status hl_set_profiling(hl_context* ctx, int on) {
  return guarded(__func__, [&](const char* function) { HL_REQUIRE(ctx).profile.set_on(on != 0); });
}

hl_status hl_profile_reset(hl_context* ctx) {
  return guarded(__func__, [&](const char* function) { HL_REQUIRE(ctx).profile.reset(); });
}

hl_status hl_profile_read(hl_context* ctx, hl_profile_row* rows, size_t capacity, size_t* count) {
  return guarded(__func__, [&](const char* function) {
    if (capacity > 0) HL_REQUIRE(rows);
    hl::detail::refuse_while_recording(function, HL_REQUIRE(ctx), "wait for the device");
    const std::vector<hl_profile_row> all = ctx->profile.rows(function);
    HL_REQUIRE(count) = all.size();
    std::copy_n(all.begin(), std::min(capacity, all.size()), rows);
  });
}

hl_status hl_profile_table(hl_context* ctx, const char** out) {
  return guarded(__func__, [&](const char* function) {
    std::string& table = hl::api::text_of_thread(hl::api::ThreadText::profile_table);
    hl::detail::refuse_while_recording(function, HL_REQUIRE(ctx), "wait for the device");
    table = ctx->profile.table(function);
    HL_REQUIRE(out) = table.c_str();
  });
}
