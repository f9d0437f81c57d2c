#pragma once

#include <unordered_map>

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
  void release(const char* function, void* block);
  /// These two are for the last user of the context.
  bool empty() const { return blocks_.empty(); }
  void release_all(const char* function);

  void set_allocator(hl_memory_kind kind, const hl_allocator& allocator);
  hl_memory_stats stats(const char* function, hl_memory_kind kind);

 private:
  struct Block {
    size_t bytes;
    hl_memory_kind kind;
    hl_allocator allocator;  // All null for the back end's.
  };

  void* stream() const { return backend_.gpu() < 0 ? nullptr : gpu::stream(); }
  [[noreturn]] void fail_for_lack(const char* function, const Block& wanted);

  Backend& backend_;
  ForkSafeMutex mutex_;
  std::unordered_map<void*, Block> blocks_;
  hl_allocator allocators_[2] = {};
  hl_memory_stats stats_[2] = {};
};

}  // namespace hl::detail
