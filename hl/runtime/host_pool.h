#pragma once

#include <cstddef>
#include <map>

#include "hl/runtime/fork_safe_mutex.h"

namespace hl::cpu {

/// Keeps large blocks for reuse. malloc gives those back to the system, and each page then faults
/// again on its first use. The pool never holds more than twice the most that was in use at once.
class HostPool {
 public:
  HostPool() = default;
  ~HostPool() { trim(); }
  HostPool(const HostPool&) = delete;
  HostPool& operator=(const HostPool&) = delete;

  /// Aligned to a cache line. Null if there is not enough memory.
  void* allocate(size_t bytes);
  void release(void* block, size_t bytes);
  size_t reserved_bytes();
  void trim();

 private:
  void shrink_to(size_t kept_bytes);

  detail::ForkSafeMutex mutex_;
  std::multimap<size_t, void*> kept_;
  size_t kept_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

}  // namespace hl::cpu
