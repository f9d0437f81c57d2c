#pragma once

#include "hl.h"
#include "hl/core/error.h"

namespace hl::detail {

/// Turns the failure of a C function back into hl::Error.
inline void check(hl_status status) {
  if (status != HL_OK) throw Error(hl_last_error(), status);
}

}  // namespace hl::detail
