// hl.h: recording and replay.

#include "hl/api/c/status.h"
#include "hl/runtime/context.h"

using hl::api::guarded;

hl_status hl_record(hl_context* ctx, hl_recording** out, hl_status (*calls)(void* user),
                    void* user) {
  hl_status callers = HL_OK;
  const hl_status own = guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    HL_REQUIRE(calls);
    hl_recording* made =
        HL_REQUIRE(ctx).recordings.record(function, [&] { callers = calls(user); });
    if (callers != HL_OK) return ctx->recordings.destroy(function, made);
    *out = made;
  });
  return own != HL_OK ? own : callers;
}

hl_status hl_replay(hl_context* ctx, hl_recording* recording) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(ctx).recordings.replay(function, &HL_REQUIRE(recording));
  });
}

hl_status hl_recording_destroy(hl_context* ctx, hl_recording* recording) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(ctx).recordings.destroy(function, recording);
  });
}
