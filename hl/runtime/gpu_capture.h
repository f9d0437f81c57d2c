#pragma once

#include "hl/runtime/backend.h"
#include "hl/runtime/gpu_driver.h"

namespace hl::gpu {

/// Call it with the primary context current.
std::unique_ptr<detail::Capture> make_capture(const char* function, const Primary& primary);

}  // namespace hl::gpu
