// Runs the engines as a context says. They know only the calling thread's settings.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hl/core/c_types.h"
#include "hl/runtime/gpu_device.h"

namespace hl::detail {

class Recorder;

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

/// The same around an op, which is profiled if the context says so, and recorded if the thread is
/// recording.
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

  /// Whether the op, once it has succeeded, must call keep().
  bool recorded() const { return recorded_; }

  /// `again` repeats the op. The context's blocks around `addresses` last as long as the recording.
  void keep(std::function<void()> again, const std::vector<const void*>& addresses);

  /// For an op that a graph cannot repeat, before it queues anything. Each replay calls it anew.
  void stay_out_of_graphs();

  /// These do that too. They give where this run of the op draws its `count` random values, and
  /// which step it is for the optimizer state at that address.
  uint64_t current_offset(uint64_t seed, uint64_t offset, uint64_t count);
  int64_t current_step(const void* state, int64_t step);

 private:
  // A member, so that the op is left even if the constructor throws.
  struct LeaveOp {
    void operator()(Recorder* recorder) const noexcept;
  };

  void count(double bytes);

  const char* function_;
  std::unique_ptr<Recorder, LeaveOp> recorder_;
  bool recorded_ = false;
  bool in_range_ = false;
  hl_event* start_ = nullptr;  // Owned.
};

}  // namespace hl::detail
