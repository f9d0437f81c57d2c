#pragma once

#include <functional>

#include "hl/api/classes/device.h"

namespace hl {

/// A shared handle on a sequence of calls that can be run again. hl.h gives the rules, at
/// hl_record().
class HL_API Recording {
 public:
  /// Runs calls() once, and keeps the calls that it makes on `device`.
  Recording(const Device& device, const std::function<void()>& calls);
  // There is no move, so a handle is never empty.
  Recording(const Recording&) = default;
  Recording& operator=(const Recording&) = default;
  ~Recording() = default;

  void replay() const { detail::check(hl_replay(context_, recording_.get())); }

 private:
  hl_context* context_;
  std::shared_ptr<hl_recording> recording_;  // It keeps the context alive.
};

}  // namespace hl
