#pragma once

#include <functional>

#include "hl/api/classes/device.h"

namespace hl::bench {

/// Queues Boost.Compute's transform of floats on an OpenCL device: 2 * b * tanh(c), or b + c.
std::function<void()> boost_transform(const Device& device, bool gate, void* a, const void* b,
                                      const void* c, size_t count);

}  // namespace hl::bench
