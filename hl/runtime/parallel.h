// The one place where libhl starts threads.
#pragma once

#include "hl/runtime/threads.h"

namespace hl::cpu {

using RangeBody = void (*)(const void* context, int worker, int64_t begin, int64_t end);

HL_API void run_on_team(int workers, int64_t tasks, RangeBody body, const void* context);

/// Splits [0, tasks) into one range for each worker, and calls body(worker, begin, end) for each,
/// under the caller's floating-point modes. An exception from a body is rethrown here.
template <class Body>
void parallel_for(int workers, int64_t tasks, const Body& body) {
  if (workers <= 1 || tasks <= 1) {
    body(0, int64_t{0}, tasks);
    return;
  }
  run_on_team(
      workers, tasks,
      [](const void* context, int worker, int64_t begin, int64_t end) {
        (*static_cast<const Body*>(context))(worker, begin, end);
      },
      &body);
}

}  // namespace hl::cpu
