#pragma once

#include <exception>

#include "hl/core/c_types.h"

namespace hl::distributed {

/// Moves packed data between the ranks, in place. On a GPU, the work goes on the current stream.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Of float32, float64 or int32.
  virtual void sum(const char* function, void* data, int64_t count, hl_dtype dtype) = 0;
  virtual void broadcast(const char* function, void* data, int64_t bytes, int root) = 0;
};

/// Destroying a communicator may wait for the other ranks. One that an exception is leaving may be
/// alone, and must go on to report its error.
inline bool others_may_join_teardown() { return std::uncaught_exceptions() == 0; }

}  // namespace hl::distributed
