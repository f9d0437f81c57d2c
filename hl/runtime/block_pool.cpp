#include "hl/runtime/block_pool.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace hl::detail {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kLeastKeptHostBytes = size_t{64} << 10;

// Eight sizes for each power of two, so that nearly equal requests share blocks.
size_t rounded(size_t bytes) {
  const size_t step = std::max(kLineBytes, size_t{1} << (63 - __builtin_clzll(bytes | 1)) >> 3);
  return (bytes + step - 1) & ~(step - 1);
}

}  // namespace

BlockPool::BlockPool()
    : BlockPool({[](size_t bytes) { return std::aligned_alloc(kLineBytes, bytes); },
                 [](void* block) { std::free(block); }, kLeastKeptHostBytes}) {}

void* BlockPool::allocate(size_t bytes) {
  if (bytes > PTRDIFF_MAX / 2) return nullptr;
  const size_t size = rounded(bytes);
  const std::lock_guard lock(mutex_);
  const size_t peak = std::max(peak_bytes_, used_bytes_ + size);
  void* block = nullptr;
  if (const auto found = kept_.find(size); found != kept_.end()) {
    block = found->second;
    kept_.erase(found);
    kept_bytes_ -= size;
  } else {
    shrink_to(2 * peak - used_bytes_ - size);
    block = source_.allocate(size);
    if (block == nullptr) {
      shrink_to(0);
      block = source_.allocate(size);
    }
    if (block == nullptr) return nullptr;
  }
  used_bytes_ += size;
  peak_bytes_ = peak;
  return block;
}

void BlockPool::release(void* block, size_t bytes) {
  const size_t size = rounded(bytes);
  const std::lock_guard lock(mutex_);
  used_bytes_ -= size;
  if (size < source_.least_kept_bytes) return source_.release(block);
  kept_.emplace(size, block);
  kept_bytes_ += size;
}

size_t BlockPool::reserved_bytes() {
  const std::lock_guard lock(mutex_);
  return used_bytes_ + kept_bytes_;
}

void BlockPool::trim() {
  const std::lock_guard lock(mutex_);
  shrink_to(0);
  peak_bytes_ = used_bytes_;
}

void BlockPool::shrink_to(size_t kept_bytes) {
  while (kept_bytes_ > kept_bytes) {
    const auto smallest = kept_.begin();
    source_.release(smallest->second);
    kept_bytes_ -= smallest->first;
    kept_.erase(smallest);
  }
}

}  // namespace hl::detail
