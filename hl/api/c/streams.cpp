// hl.h: streams and events.

#include "hl/api/c/status.h"
#include "hl/runtime/context.h"

using hl::api::guarded;
using hl::detail::ContextScope;
using hl::detail::DeviceId;
using hl::detail::refuse_while_recording;

namespace {

void check_device(const char* function, const char* name, DeviceId device, const char* other,
                  DeviceId others) {
  if (device == others) return;
  hl::detail::fail(function, hl::detail::text(name, " is on ", device.name(), ", but ", other,
                                              " is on ", others.name()));
}

void reach(const char* function, const char* name, hl_event& event) {
  if (!event.recorded) hl::detail::fail(function, std::string(name) + " was never recorded");
  event.synchronize(function);
}

}  // namespace

hl_status hl_get_stream(hl_context* ctx, void** out) {
  return guarded(__func__, [&](const char* function) {
    const auto* recorder = hl::detail::Recorder::of_thread(HL_REQUIRE(ctx));
    HL_REQUIRE(out) = recorder != nullptr ? recorder->stream() : ctx->stream.load();
  });
}

hl_status hl_set_stream(hl_context* ctx, void* stream) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(ctx).set_stream(function, static_cast<hl::gpu::Stream>(stream));
  });
}

hl_status hl_use_own_stream(hl_context* ctx) {
  return guarded(__func__, [&](const char* function) {
    hl_context& context = HL_REQUIRE(ctx);
    context.set_stream(function, context.backend->own_stream());
  });
}

hl_status hl_wait_context(hl_context* ctx, hl_context* other) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(ctx).wait_for(function, HL_REQUIRE(other));
  });
}

hl_status hl_event_create(hl_context* ctx, hl_event** out) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    const ContextScope scope(function, HL_REQUIRE(ctx));
    *out = ctx->backend->make_event(function).release();
  });
}

void hl_event_destroy(hl_event* event) { delete event; }

hl_status hl_event_record(hl_context* ctx, hl_event* event) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    check_device(function, "event", HL_REQUIRE(event).device, "ctx", ctx->device);
    refuse_while_recording(function, *ctx, "hold an event");
    event->record(function);
    event->recorded = true;
  });
}

hl_status hl_event_query(hl_event* event, int* reached) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(reached) = HL_REQUIRE(event).reached(function) ? 1 : 0;
  });
}

hl_status hl_event_synchronize(hl_event* event) {
  return guarded(__func__, [&](const char* function) { HL_REQUIRE(event).synchronize(function); });
}

hl_status hl_event_elapsed(hl_event* start, hl_event* end, double* seconds) {
  return guarded(__func__, [&](const char* function) {
    check_device(function, "start", HL_REQUIRE(start).device, "end", HL_REQUIRE(end).device);
    reach(function, "start", *start);
    reach(function, "end", *end);
    HL_REQUIRE(seconds) = end->seconds_since(function, *start);
  });
}

hl_status hl_wait_event(hl_context* ctx, hl_event* event) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    refuse_while_recording(function, *ctx, "wait for an event");
    ctx->backend->wait_for(function, HL_REQUIRE(event));
  });
}
