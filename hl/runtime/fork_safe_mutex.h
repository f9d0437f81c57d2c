#pragma once

#include <mutex>

namespace hl::detail {

/// A mutex that fork() waits for, so that a child never inherits it locked. Never hold two at once,
/// nor make or destroy one while holding another.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
};

}  // namespace hl::detail
