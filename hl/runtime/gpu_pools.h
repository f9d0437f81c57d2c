#pragma once

#include <memory>
#include <mutex>

#include "hl/core/c_types.h"
#include "hl/runtime/gpu_driver.h"

namespace hl::gpu {

/// A device's stream-ordered pools, of its own memory and of pinned memory. They keep what is freed
/// until they are trimmed. They are hl's, so the host program's default pool keeps its settings.
/// Call everything but the destructor with the device current, and capture relaxed.
class Pools {
 public:
  /// The pools that the device's contexts share.
  static std::shared_ptr<Pools> of(const char* function, const Primary& primary);

  Pools(const char* function, const Primary& primary);
  ~Pools();
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;

  /// Device memory is ready on the current stream, and pinned memory on return. Null if there is
  /// not enough.
  void* allocate(const char* function, hl_memory_kind kind, size_t bytes);

  size_t reserved_bytes(const char* function, hl_memory_kind kind);
  void trim(const char* function);

 private:
  void* allocate_pinned(const char* function, size_t bytes);

  Primary primary_;
  cudaMemPool_t device_pool_;
  std::mutex pinned_mutex_;
  cudaMemPool_t pinned_pool_ = nullptr;  // Made on first use, with the next.
  cudaStream_t idle_stream_ = nullptr;
};

}  // namespace hl::gpu
