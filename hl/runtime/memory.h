#pragma once

#include <map>
#include <unordered_set>

#include "hl/runtime/backend.h"
#include "hl/runtime/fork_safe_mutex.h"

namespace hl::detail {

/// The blocks that a context has handed out, from its back end or from the caller's allocator.
/// Call it in the context's scope.
class Memory {
 public:
  explicit Memory(Backend& backend) : backend_(backend) {}

  /// Null for 0 bytes.
  void* allocate(const char* function, hl_memory_kind kind, size_t bytes);
  /// Takes over a block on the device, which goes back through allocator.release().
  void adopt(void* block, size_t bytes, const hl_allocator& allocator);
  void release(const char* function, void* block);
  /// These two are for the last user of the context.
  bool empty() const { return blocks_.empty(); }
  void release_all(const char* function);

  /// Adds the block around `address`, if there is one, to `held`. Until every set that has a block
  /// lets go of it, releasing it is put off.
  void hold(const void* address, std::unordered_set<void*>& held);
  void let_go(const char* function, const std::unordered_set<void*>& held);
  /// Takes back the release of a held block. False if it is still in use.
  bool revive(void* block);

  void set_allocator(hl_memory_kind kind, const hl_allocator& allocator);
  hl_memory_stats stats(const char* function, hl_memory_kind kind);

 private:
  struct Block {
    size_t bytes;
    hl_memory_kind kind;
    hl_allocator allocator;  // All null for the back end's.
    int holds = 0;
    bool released = false;
  };
  using Blocks = std::map<void*, Block, std::less<>>;

  void* stream() const { return backend_.device().place == Place::gpu ? gpu::stream() : nullptr; }
  void add(void* start, const Block& block);
  /// Unlocks `lock`.
  void give_back(const char* function, Blocks::iterator found,
                 std::unique_lock<ForkSafeMutex>& lock);
  [[noreturn]] void fail_for_lack(const char* function, const Block& wanted);

  Backend& backend_;
  ForkSafeMutex mutex_;
  Blocks blocks_;
  hl_allocator allocators_[2] = {};
  hl_memory_stats stats_[2] = {};
};

}  // namespace hl::detail
