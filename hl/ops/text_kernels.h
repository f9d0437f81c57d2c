#pragma once

#include <mutex>
#include <unordered_map>

#include "hl/ops/text_call.h"

namespace hl::detail {

/// The kernels that have been compiled from text, for as long as this lives. Equal texts share
/// theirs. Any thread may use it, and none waits for another's compile of a different kernel.
template <class Kernel>
class TextKernels {
 public:
  /// `variant` is whatever else the code depends on. compile() gives a unique_ptr to the Kernel.
  template <class Compile>
  Kernel& get(const TextCall& call, uint64_t variant, Compile compile) {
    Entry& entry = find(call, variant);
    const std::lock_guard lock(entry.mutex);
    if (entry.kernel == nullptr) entry.kernel = compile();
    return *entry.kernel;
  }

 private:
  struct Entry {
    Entry(const TextCall& call, uint64_t chosen)
        : text(call.text), signature(call.signature()), variant(chosen) {}

    const std::shared_ptr<const FunctorText> text;
    const uint64_t signature;
    const uint64_t variant;
    std::mutex mutex;
    std::unique_ptr<Kernel> kernel;
  };

  Entry& find(const TextCall& call, uint64_t variant) {
    const uint64_t signature = call.signature();
    const size_t hash = (call.text->hash + signature) * 0x9e3779b97f4a7c15U + variant;
    const std::lock_guard lock(mutex_);
    for (auto [next, end] = entries_.equal_range(hash); next != end; ++next) {
      Entry& entry = next->second;
      if (entry.signature == signature && entry.variant == variant &&
          (entry.text == call.text || entry.text->identity == call.text->identity)) {
        return entry;
      }
    }
    return entries_
        .emplace(std::piecewise_construct, std::tuple(hash), std::forward_as_tuple(call, variant))
        ->second;
  }

  std::mutex mutex_;
  std::unordered_multimap<size_t, Entry> entries_;
};

}  // namespace hl::detail
