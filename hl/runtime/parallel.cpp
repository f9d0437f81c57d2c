#include "hl/runtime/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <exception>

namespace hl::cpu {
namespace {

// A child of fork() would wait for ever on its parent's OpenMP threads, so stop them beforehand.
// This is registered on loading, as the threads may be ones that the host program started.
__attribute__((constructor)) void register_fork_handler() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

}  // namespace

void run_on_team(int workers, int64_t tasks, RangeBody body, const void* context) {
  femode_t callers_modes;
  fegetmode(&callers_modes);
  std::exception_ptr failure;
  // The team keeps its size when tasks are few: libgomp ends the threads that a team leaves out.
#pragma omp parallel num_threads(workers)
  {
    const int worker = omp_get_thread_num();
    const int64_t share = tasks / omp_get_num_threads();
    const int64_t extra = tasks % omp_get_num_threads();
    const int64_t begin = worker * share + std::min<int64_t>(worker, extra);
    const int64_t end = begin + share + (worker < extra ? 1 : 0);
    if (begin < end) {
      femode_t own_modes;
      fegetmode(&own_modes);
      fesetmode(&callers_modes);
      try {
        body(context, worker, begin, end);
      } catch (...) {
#pragma omp critical(hl_failure)
        failure = std::current_exception();
      }
      fesetmode(&own_modes);
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hl::cpu
