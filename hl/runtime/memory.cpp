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
  add(block, wanted);
  return block;
}

void Memory::adopt(void* block, size_t bytes, const hl_allocator& allocator) {
  add(block, {bytes, HL_MEMORY_DEVICE, allocator});
}

void Memory::add(void* start, const Block& block) {
  const std::lock_guard lock(mutex_);
  blocks_.emplace(start, block);
  hl_memory_stats& stats = stats_[block.kind];
  ++stats.allocations;
  ++stats.blocks;
  stats.bytes += block.bytes;
  stats.peak_bytes = std::max(stats.peak_bytes, stats.bytes);
}

void Memory::release(const char* function, void* block) {
  if (block == nullptr) return;
  std::unique_lock lock(mutex_);
  const auto found = blocks_.find(block);
  if (found == blocks_.end() || std::exchange(found->second.released, true)) {
    fail(function, text("block is ", block, ", which this context did not allocate, or has freed"));
  }
  if (found->second.holds == 0) give_back(function, found, lock);
}

void Memory::release_all(const char* function) {
  while (!blocks_.empty()) {
    std::unique_lock lock(mutex_);
    give_back(function, blocks_.begin(), lock);
  }
}

void Memory::hold(const void* address, std::unordered_set<void*>& held) {
  const std::lock_guard lock(mutex_);
  const auto next = blocks_.upper_bound(address);
  if (next == blocks_.begin()) return;
  auto& [start, block] = *std::prev(next);
  const bool inside =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < block.bytes;
  if (inside && held.insert(start).second) ++block.holds;
}

void Memory::let_go(const char* function, const std::unordered_set<void*>& held) {
  for (void* start : held) {
    std::unique_lock lock(mutex_);
    const auto found = blocks_.find(start);
    if (--found->second.holds == 0 && found->second.released) give_back(function, found, lock);
  }
}

bool Memory::revive(void* block) {
  const std::lock_guard lock(mutex_);
  return std::exchange(blocks_.at(block).released, false);
}

void Memory::give_back(const char* function, Blocks::iterator found,
                       std::unique_lock<ForkSafeMutex>& lock) {
  const auto [start, block] = *found;
  blocks_.erase(found);
  --stats_[block.kind].blocks;
  stats_[block.kind].bytes -= block.bytes;
  lock.unlock();
  const hl_allocator& callers = block.allocator;
  if (callers.release == nullptr) return backend_.release(function, start, block.bytes);
  callers.release(callers.user, start, block.bytes, stream());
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
            backend_.device().name(), "; the context has ", stats(function, wanted.kind).bytes,
            " in use, and ", owner.free_bytes, " of ", owner.total_bytes, " are free"),
       HL_ERROR_OUT_OF_MEMORY);
}

}  // namespace hl::detail
