// Recordings, and the thread that makes or replays one.
#pragma once

#include <atomic>
#include <map>
#include <unordered_set>
#include <vector>

#include "hl/runtime/backend.h"
#include "hl/runtime/fork_safe_mutex.h"

namespace hl::detail {

/// Numbers that each replay takes afresh: the positions of a seed's stream, or the steps of the
/// optimizer state at an address.
enum class Counted { positions, steps };
using Sequence = std::pair<Counted, uint64_t>;

}  // namespace hl::detail

/// What hl.h calls a recording.
struct hl_recording {
  /// What the first run took of a sequence, from `first` to before `end`.
  struct Taken {
    uint64_t first;
    uint64_t end;
  };

  /// Calls, and on a GPU the graphs between those that differ from one replay to the next.
  std::vector<std::function<void()>> steps;
  std::unordered_set<void*> held_blocks;
  std::map<hl::detail::Sequence, Taken> taken;
  std::atomic<int64_t> replays{0};
};

namespace hl::detail {

/// While it lives, the thread's ops on the context also go into the recording.
class Recorder {
 public:
  Recorder(const char* function, hl_context& context, hl_recording& recording);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// The calling thread's, or null. The second is also null if that records another context.
  static Recorder* of_thread() { return current_; }
  static Recorder* of_thread(const hl_context& context) {
    return current_ != nullptr && &current_->context_ == &context ? current_ : nullptr;
  }

  /// Brackets an op, in its context's scope. Returns whether it is not part of another op.
  bool enter_op(const char* function, const hl_context& context);
  void leave_op() noexcept;

  /// Where work goes now.
  gpu::Stream stream() const;

  /// Queues what has been captured, and leaves the rest of the current op out of the graphs.
  void pause(const char* function);

  /// Adds an op that has succeeded, unless a graph has it.
  void add(std::function<void()> call);

  void note_taken(Sequence sequence, uint64_t first, uint64_t count);

  /// For a matrix that gets or gives up `block`. If that is older than the recording, a replay
  /// would go on using it as before, so check_replayable() throws.
  void note_rebinding(const void* block) noexcept;
  void check_replayable(const char* function) const;

  /// Whether a template's call on the thread's own settings would be part of a replay.
  bool keeps_call(Place place) const;

  /// Keeps the context's block around `address`, if there is one, as long as the recording.
  void hold(const void* address);

  /// A held block, which may be one that the recorded calls have allocated and freed.
  void* allocate(const char* function, hl_memory_kind kind, size_t bytes);

 private:
  static thread_local Recorder* current_;

  void resume(const char* function);

  hl_context& context_;
  hl_recording& recording_;
  std::unique_ptr<Capture> capture_;  // Null on the CPU.
  std::multimap<size_t, void*> allocated_by_size_;
  bool capturing_ = false;
  bool rebound_ = false;
  int open_ops_ = 0;
};

/// While it lives, the thread's ops are those of the recording's next replay.
class Replay {
 public:
  explicit Replay(hl_recording& recording);
  ~Replay();
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  /// How far the earlier runs have gone along a sequence. 0 outside a replay.
  static uint64_t skipped(Sequence sequence);

 private:
  static thread_local const Replay* current_;

  const hl_recording& recording_;
  const int64_t number_;
  const Replay* const outer_;
};

/// A context's recordings. Any thread may use any member.
class Recordings {
 public:
  explicit Recordings(hl_context& context) : context_(context) {}

  hl_recording* record(const char* function, const std::function<void()>& calls);
  void replay(const char* function, hl_recording* recording);
  void destroy(const char* function, hl_recording* recording);

  /// For the context's last user, who goes on to release every block.
  void drop_all() { all_.clear(); }

 private:
  void check_known(const char* function, const hl_recording* recording) const;

  hl_context& context_;
  ForkSafeMutex mutex_;
  std::map<const hl_recording*, std::unique_ptr<hl_recording>> all_;
};

/// For a call that a replay could not repeat, such as one that waits for the device.
void refuse_while_recording(const char* function, const hl_context& context, const char* deed);

}  // namespace hl::detail
