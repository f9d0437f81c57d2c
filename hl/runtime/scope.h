// Runs the engines as a context says. They know only the calling thread's settings.
#pragma once

#include <optional>

#include "hl/core/c_types.h"
#include "hl/runtime/gpu_device.h"

namespace hl::detail {

/// Gives the thread the context's device, stream and thread count until the end of the scope.
class HL_API ContextScope {
 public:
  ContextScope(const char* function, hl_context& context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 protected:
  hl_context& context_;

 private:
  std::optional<void*> previous_device_;
  gpu::Target* target_ = nullptr;  // The thread's, if it was changed.
  gpu::Target previous_target_;
  int previous_threads_ = -1;  // -1 if they were left alone.
};

/// The same around an op, which is profiled if the context says so.
class HL_API OpScope : ContextScope {
 public:
  /// `function` must outlive the profile.
  OpScope(const char* function, hl_context& context);
  ~OpScope();
  OpScope(const OpScope&) = delete;
  OpScope& operator=(const OpScope&) = delete;

  /// Counts the op, which moved bytes(). One that is left by an exception is not counted.
  template <class Bytes>
  void finish(Bytes bytes) {
    if (start_ != nullptr) count(bytes());
  }

 private:
  void count(double bytes);

  const char* function_;
  bool in_range_ = false;
  hl_event* start_ = nullptr;  // Owned.
};

}  // namespace hl::detail
