// What the engines share: the queue for a context, its programs, and the number of groups.
#pragma once

#include <functional>

#include "hl/opencl/text_program.h"

namespace hl::opencl {

/// Calls queue_work(the context's queue), in checked(). A context on the CPU has a queue on the
/// host's OpenCL device, and its work is done on return.
void on_queue(const char* function, hl_context& context,
              const std::function<void(Queue&)>& queue_work);

/// Compiles it on first use. `variant` tells apart the values of definitions() for one call's
/// types.
TextProgram& program_for(Queue& queue, const detail::TextCall& call, const char* file,
                         uint32_t variant, const std::function<std::string()>& definitions);

/// How many consecutive tiles each group takes. A core takes its whole share.
uint32_t tiles_a_group(const Queue& queue, int64_t tiles, int64_t elements);

}  // namespace hl::opencl
