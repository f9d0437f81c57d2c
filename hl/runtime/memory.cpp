#include "hl/runtime/memory.h"

#include <algorithm>

namespace hl::detail {

// The lock is never held around the caller's allocator, which may call hl.
void* Memory::allocate(const char* function, hl_memory_kind kind, size_t bytes) {
  if (bytes == 0) return nullptr;
  std::unique_lock lock(mutex_);
  const Block wanted{bytes, kind, allocators_[kind]};
  lock.unlock();
  const hl_allocator& callers = wanted.allocator;
  void* block = callers.allocate != nullptr ? callers.allocate(callers.user, bytes, stream())
                                            : backend_.allocate(function, kind, bytes);
  if (block == nullptr) fail_for_lack(function, wanted);
  lock.lock();
  blocks_.emplace(block, wanted);
  hl_memory_stats& stats = stats_[kind];
  ++stats.allocations;
  ++stats.blocks;
  stats.bytes += bytes;
  stats.peak_bytes = std::max(stats.peak_bytes, stats.bytes);
  return block;
}

void Memory::release(const char* function, void* block) {
  if (block == nullptr) return;
  std::unique_lock lock(mutex_);
  const auto entry = blocks_.extract(block);
  if (entry.empty()) {
    fail(function, text("block is ", block, ", which this context did not allocate, or has freed"));
  }
  const auto& [bytes, kind, callers] = entry.mapped();
  --stats_[kind].blocks;
  stats_[kind].bytes -= bytes;
  lock.unlock();
  if (callers.release != nullptr) return callers.release(callers.user, block, bytes, stream());
  backend_.release(function, block, bytes);
}

void Memory::release_all(const char* function) {
  while (!blocks_.empty()) release(function, blocks_.begin()->first);
}

void Memory::set_allocator(hl_memory_kind kind, const hl_allocator& allocator) {
  const std::lock_guard lock(mutex_);
  allocators_[kind] = allocator;
}

hl_memory_stats Memory::stats(const char* function, hl_memory_kind kind) {
  const size_t reserved_bytes = backend_.reserved_bytes(function, kind);
  const std::lock_guard lock(mutex_);
  hl_memory_stats stats = stats_[kind];
  stats.reserved_bytes = reserved_bytes;
  return stats;
}

void Memory::fail_for_lack(const char* function, const Block& wanted) {
  const bool pinned = wanted.kind == HL_MEMORY_PINNED;
  const hl_device_info owner =
      pinned ? cpu::open_backend()->info(function) : backend_.info(function);
  fail(function,
       text(wanted.allocator.allocate != nullptr ? "the caller's allocator is " : "",
            "out of memory: ", wanted.bytes, pinned ? " pinned" : "", " bytes were asked for on ",
            device_name(backend_.gpu()), "; the context has ", stats(function, wanted.kind).bytes,
            " in use, and ", owner.free_bytes, " of ", owner.total_bytes, " are free"),
       HL_ERROR_OUT_OF_MEMORY);
}

}  // namespace hl::detail
