// hl.h: allocation and transfers.

#include "hl/api/c/status.h"
#include "hl/core/dtype.h"
#include "hl/runtime/context.h"

using hl::api::guarded;
using hl::detail::ContextScope;

namespace {

hl_memory_kind checked(const char* function, const hl_memory_kind& kind) {
  const auto value = hl::detail::bit_cast<int>(kind);
  if (value != HL_MEMORY_DEVICE && value != HL_MEMORY_PINNED) {
    hl::detail::fail(function, hl::detail::text("kind is ", value, ", which is no hl_memory_kind"));
  }
  return kind;
}

hl_status allocate(const char* name, hl_context* ctx, hl_memory_kind kind, void** out,
                   size_t bytes) {
  return guarded(name, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    const ContextScope scope(function, HL_REQUIRE(ctx));
    *out = ctx->allocate(function, kind, bytes);
  });
}

hl_status transfer(const char* name, hl_context* ctx, const hl_view& to, const hl_view& from,
                   bool wait) {
  static constexpr hl::detail::ArgumentNames kNames[] = {HL_NAMES_OF(to), HL_NAMES_OF(from)};
  return guarded(name, [&](const char* function) {
    const auto target = hl::detail::argument_of(function, to, kNames[0]);
    const auto source = hl::detail::argument_of(function, from, kNames[1]);
    hl::detail::check_same_dtype(function, "from", from.dtype, "to", to.dtype);
    HL_REQUIRE(ctx).transfer(function, target, source, wait);
  });
}

}  // namespace

hl_status hl_alloc(hl_context* ctx, void** out, size_t bytes) {
  return allocate(__func__, ctx, HL_MEMORY_DEVICE, out, bytes);
}

hl_status hl_alloc_pinned(hl_context* ctx, void** out, size_t bytes) {
  return allocate(__func__, ctx, HL_MEMORY_PINNED, out, bytes);
}

hl_status hl_free(hl_context* ctx, void* block) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    ctx->memory.release(function, block);
  });
}

hl_status hl_get_memory_stats(hl_context* ctx, hl_memory_kind kind, hl_memory_stats* out) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    HL_REQUIRE(out) = ctx->memory.stats(function, checked(function, kind));
  });
}

hl_status hl_trim(hl_context* ctx) {
  return guarded(__func__, [&](const char* function) {
    const ContextScope scope(function, HL_REQUIRE(ctx));
    hl::detail::refuse_while_recording(function, *ctx, "wait for the device");
    ctx->backend->trim(function);
  });
}

hl_status hl_set_allocator(hl_context* ctx, hl_memory_kind kind, const hl_allocator* allocator) {
  return guarded(__func__, [&](const char* function) {
    if (allocator != nullptr) {
      HL_REQUIRE(allocator->allocate);
      HL_REQUIRE(allocator->release);
    }
    HL_REQUIRE(ctx).memory.set_allocator(checked(function, kind),
                                         allocator != nullptr ? *allocator : hl_allocator{});
  });
}

hl_status hl_transfer(hl_context* ctx, hl_view to, hl_view from) {
  return transfer(__func__, ctx, to, from, true);
}

hl_status hl_transfer_async(hl_context* ctx, hl_view to, hl_view from) {
  return transfer(__func__, ctx, to, from, false);
}
