#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

// Destructors of other thread-local or global objects may call hl after `kept` is gone.
thread_local bool thread_ending = false;

struct Kept {
  std::vector<std::vector<Scratch::Line>>
      blocks;  // A stack, so each nested borrower gets its own back.
  ~Kept() { thread_ending = true; }
};
thread_local Kept kept;

}  // namespace

Scratch::Scratch(size_t bytes) : data_(small_[0].bytes) {
  if (bytes <= kSmallBytes) return;
  if (!thread_ending && !kept.blocks.empty()) {
    borrowed_ = std::move(kept.blocks.back());
    kept.blocks.pop_back();
  }
  const size_t lines = bytes / sizeof(Line) + 1;
  if (borrowed_.size() < lines) borrowed_ = std::vector<Line>(lines);
  data_ = borrowed_[0].bytes;
}

Scratch::~Scratch() {
  if (!borrowed_.empty() && !thread_ending) kept.blocks.push_back(std::move(borrowed_));
}

}  // namespace hl::cpu
