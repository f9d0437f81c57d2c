#pragma once

#include "hl/runtime/context.h"

namespace hl::gpu {

/// A copy on the device of a small table, for the length of an op. It travels as the arguments of
/// kernels, so the host's may go at once, and a graph keeps its own.
class Uploaded : public detail::Temporary {
 public:
  /// `bytes` is a multiple of 8.
  Uploaded(const char* function, hl_context& context, const void* table, size_t bytes);
};

}  // namespace hl::gpu
