#pragma once

#include "hl/core/view.h"

namespace hl::detail {

/// Refuses a template's call that the thread's recording, if it has one, would leave out.
HL_API void check_recordable(const char* function, Place place);

}  // namespace hl::detail
