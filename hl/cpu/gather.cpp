#include <cstring>

#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {

void run(hl_context& /*context*/, const detail::RowGather& job) {
  const int64_t size = detail::size_of(job.out.dtype);
  const int64_t row_bytes = job.out.cols * size;
  const auto index_of = [&](int64_t row) {
    return static_cast<const int*>(job.indices.data)[row * job.indices.ld];
  };
  // Beforehand, so that the same row is named at any thread count.
  for (int64_t row = 0; row < job.out.rows; ++row) {
    if (!detail::is_bad_index(index_of(row), job.x.rows)) continue;
    detail::fail(job.function, detail::kBadIndexProblem + detail::found_at(index_of(row), row));
  }
  parallel_for(workers_for(2 * job.out.rows * row_bytes), job.out.rows,
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 for (int64_t row = begin; row < end; ++row) {
                   void* to = detail::block_of(job.out, row, 0, 1, 1).data;
                   if (const int index = index_of(row); index >= 0) {
                     std::memcpy(to, detail::block_of(job.x, index, 0, 1, 1).data, row_bytes);
                   } else {
                     std::memset(to, 0, row_bytes);
                   }
                 }
               });
}

}  // namespace hl::cpu
