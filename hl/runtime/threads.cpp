#include "hl/runtime/threads.h"

#include <omp.h>

#include <algorithm>

#include "hl/core/argument.h"
#include "hl/runtime/cgroup.h"

namespace hl::cpu {
namespace {

thread_local int chosen_threads = 0;

}  // namespace

int threads() {
  if (omp_in_parallel() != 0) return 1;
  if (chosen_threads != 0) return chosen_threads;
  // OpenMP counts the affinity mask as it was before OMP_PROC_BIND narrowed this thread's.
  static const int available =
      std::min({omp_get_num_procs(), cgroup_cpu_limit().value_or(kMaxThreads), kMaxThreads});
  return std::min(available, omp_get_max_threads());
}

void set_threads(int count) {
  check_thread_count("hl::cpu::set_threads", count);
  chosen_threads = count;
}

void check_thread_count(const char* function, int count) {
  if (count < 0 || count > kMaxThreads) {
    detail::fail(function, detail::text("count is ", count, ", outside 0 to ", kMaxThreads));
  }
}

int exchange_threads(int count) { return std::exchange(chosen_threads, count); }

}  // namespace hl::cpu
