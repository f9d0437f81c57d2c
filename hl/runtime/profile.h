#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <string_view>
#include <vector>

#include "hl/runtime/backend.h"
#include "hl/runtime/fork_safe_mutex.h"

namespace hl::detail {

/// A context's calls, time and bytes for each op. A call is timed by two events, so that nothing
/// waits for the GPU until the table is read.
class Profile {
 public:
  explicit Profile(Backend& backend) : backend_(backend) {}

  bool on() const { return on_.load(std::memory_order_relaxed); }
  void set_on(bool on) { on_ = on; }

  /// These two are called in the context's scope. start() gives null while a graph is captured.
  std::unique_ptr<hl_event> start(const char* function);
  void finish(const char* function, std::unique_ptr<hl_event> start, double bytes);

  /// The longest time first.
  std::vector<hl_profile_row> rows(const char* function);
  std::string table(const char* function);
  void reset();

 private:
  struct Timed {
    const char* name;
    double bytes;
    std::unique_ptr<hl_event> start;
    std::unique_ptr<hl_event> end;
  };

  std::unique_ptr<hl_event> recorded_event(const char* function);
  void count_oldest(const char* function);

  Backend& backend_;
  std::atomic<bool> on_{false};
  ForkSafeMutex mutex_;
  std::deque<Timed> pending_;
  std::vector<std::unique_ptr<hl_event>> spare_events_;
  std::map<std::string_view, hl_profile_row> rows_;
};

}  // namespace hl::detail
