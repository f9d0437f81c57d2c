#include "hl/api/classes/recording.h"

#include "hl/runtime/context.h"

namespace hl {

Recording::Recording(const Device& device, const std::function<void()>& calls)
    : context_(device.context()),
      recording_(
          context_->recordings.record("hl::Recording", calls),
          [device](hl_recording* unused) { hl_recording_destroy(device.context(), unused); }) {}

}  // namespace hl
