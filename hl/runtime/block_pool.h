#pragma once

#include <cstddef>
#include <functional>
#include <map>

#include "hl/runtime/fork_safe_mutex.h"

namespace hl::detail {

/// Keeps blocks for reuse. It never holds more than twice the most that was in use at once.
class BlockPool {
 public:
  struct Source {
    std::function<void*(size_t bytes)> allocate;  // Null if there is not enough.
    void (*release)(void* block);
    size_t least_kept_bytes;
  };

  /// Of host memory, aligned to a cache line. It keeps the large blocks: malloc gives those back to
  /// the system, and each page then faults again on its first use.
  BlockPool();
  explicit BlockPool(Source source) : source_(std::move(source)) {}
  ~BlockPool() { trim(); }
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;

  /// Null if there is not enough memory.
  void* allocate(size_t bytes);
  void release(void* block, size_t bytes);
  size_t reserved_bytes();
  void trim();

 private:
  void shrink_to(size_t kept_bytes);

  Source source_;
  ForkSafeMutex mutex_;
  std::multimap<size_t, void*> kept_;
  size_t kept_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

}  // namespace hl::detail
