#include "hl/runtime/opencl_buffers.h"

#include <sys/mman.h>

#include <map>
#include <mutex>

namespace hl::opencl {
namespace {

struct Ranges {
  std::mutex mutex;
  std::map<const void*, BufferPlace> by_start;
};

Ranges& ranges() {
  static auto* const instance = new Ranges;
  return *instance;
}

}  // namespace

void* enrol(const cl::Buffer& buffer) {
  BufferPlace whole{buffer, buffer.getInfo<CL_MEM_CONTEXT>()(), 0, buffer.getInfo<CL_MEM_SIZE>()};
  void* start = mmap(nullptr, whole.bytes_left, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const std::lock_guard lock(ranges().mutex);
  ranges().by_start.emplace(start, std::move(whole));
  return start;
}

// NOLINTNEXTLINE(bugprone-exception-escape): ranges() has run before.
void withdraw(void* start) noexcept {
  const std::lock_guard lock(ranges().mutex);
  const auto entry = ranges().by_start.extract(start);
  munmap(start, entry.mapped().bytes_left);
}

std::optional<BufferPlace> find_buffer(const void* address) {
  const std::lock_guard lock(ranges().mutex);
  const auto next = ranges().by_start.upper_bound(address);
  if (next == ranges().by_start.begin()) return std::nullopt;
  const auto& [start, whole] = *std::prev(next);
  const size_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
  if (offset >= whole.bytes_left) return std::nullopt;
  return BufferPlace{whole.buffer, whole.context, offset, whole.bytes_left - offset};
}

}  // namespace hl::opencl
