#pragma once

#include <cstddef>
#include <vector>

namespace hl::cpu {

/// Borrows the calling thread's scratch memory, which grows as needed and is kept for the next
/// call. Borrowers may nest.
class Scratch {
 public:
  struct alignas(64) Line {
    char bytes[64];
  };

  explicit Scratch(size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  char* data() { return data_; }

 private:
  static constexpr size_t kSmallBytes = 16384;

  Line small_[kSmallBytes / sizeof(Line)];
  std::vector<Line> borrowed_;
  char* data_;
};

}  // namespace hl::cpu
