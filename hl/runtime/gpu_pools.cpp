#include "hl/runtime/gpu_pools.h"

#include <algorithm>
#include <map>

#include "hl/runtime/backend.h"

namespace hl::gpu {
namespace {

cudaMemPool_t make_pool(const char* function, cudaMemLocation location) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = location;
  cudaMemPool_t pool = nullptr;
  check(function, cudaMemPoolCreate(&pool, &properties));
  uint64_t keep_all = UINT64_MAX;
  check(function, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  return pool;
}

void* allocate_from(const char* function, cudaMemPool_t pool, size_t bytes, cudaStream_t stream) {
  void* block = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, pool, stream);
  if (status != cudaErrorMemoryAllocation) {
    check(function, status);
    return block;
  }
  cudaMemPoolTrimTo(pool, 0);  // The attempt may have taken all that was free.
  return nullptr;
}

}  // namespace

std::shared_ptr<Pools> Pools::of(const char* function, const Primary& primary) {
  static std::mutex mutex;
  static auto* const known = new std::map<Id, std::weak_ptr<Pools>>;  // Usable during exit.
  const std::lock_guard lock(mutex);
  std::weak_ptr<Pools>& entry = (*known)[context_id(function)];
  std::shared_ptr<Pools> pools = entry.lock();
  if (pools == nullptr) entry = pools = std::make_shared<Pools>(function, primary);
  return pools;
}

Pools::Pools(const char* function, const Primary& primary)
    : primary_(primary),
      device_pool_(make_pool(function, {cudaMemLocationTypeDevice, primary.device()})) {}

// CUDA releases a pool's memory once the frees that are queued have run.
Pools::~Pools() {
  primary_.if_running([this] {
    const RelaxedCapture relaxed;
    cudaMemPoolDestroy(device_pool_);
    if (pinned_pool_ != nullptr) cudaMemPoolDestroy(pinned_pool_);
    if (idle_stream_ != nullptr) cudaStreamDestroy(idle_stream_);
  });
}

void* Pools::allocate(const char* function, hl_memory_kind kind, size_t bytes) {
  if (kind == HL_MEMORY_PINNED) return allocate_pinned(function, bytes);
  if (bytes > PTRDIFF_MAX / 2) return nullptr;
  return allocate_from(function, device_pool_, bytes, explicit_stream());
}

// The host may write to the block at once, so it must not be one whose free is still queued. On a
// stream with no work, and no leave to wait for others, CUDA reuses only blocks that are idle.
void* Pools::allocate_pinned(const char* function, size_t bytes) {
  if (bytes > cpu::total_bytes()) return nullptr;
  const std::lock_guard lock(pinned_mutex_);
  if (pinned_pool_ == nullptr) {
    int node = 0;
    check(function, cudaDeviceGetAttribute(&node, cudaDevAttrHostNumaId, primary_.device()));
    pinned_pool_ = make_pool(function, {cudaMemLocationTypeHostNuma, std::max(node, 0)});
  }
  if (idle_stream_ == nullptr) {
    int no = 0;
    check(function,
          cudaMemPoolSetAttribute(pinned_pool_, cudaMemPoolReuseAllowInternalDependencies, &no));
    const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, primary_.device()},
                                   cudaMemAccessFlagsProtReadWrite};
    check(function, cudaMemPoolSetAccess(pinned_pool_, &access, 1));
    check(function, cudaStreamCreateWithFlags(&idle_stream_, cudaStreamNonBlocking));
  }
  void* block = allocate_from(function, pinned_pool_, bytes, idle_stream_);
  check(function, cudaStreamSynchronize(idle_stream_));
  return block;
}

size_t Pools::reserved_bytes(const char* function, hl_memory_kind kind) {
  const std::lock_guard lock(pinned_mutex_);
  cudaMemPool_t pool = kind == HL_MEMORY_PINNED ? pinned_pool_ : device_pool_;
  uint64_t bytes = 0;
  if (pool != nullptr) {
    check(function, cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes));
  }
  return bytes;
}

void Pools::trim(const char* function) {
  const std::lock_guard lock(pinned_mutex_);
  for (cudaMemPool_t pool : {device_pool_, pinned_pool_}) {
    if (pool != nullptr) check(function, cudaMemPoolTrimTo(pool, 0));
  }
}

}  // namespace hl::gpu
