#include <cstring>

#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {

void run(hl_context& /*context*/, const detail::CopyList& job) {
  const int size = detail::size_of(job.copies[0].to.dtype);
  int64_t bytes = 0;
  for (const auto& copy : job.copies) bytes += 2 * copy.to.rows * copy.to.cols * size;
  parallel_for(workers_for(bytes), static_cast<int64_t>(job.copies.size()),
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) {
                   const auto& [to, from] = job.copies[i];
                   for (int64_t row = 0; row < to.rows; ++row) {
                     std::memcpy(detail::block_of(to, row, 0, 1, 1).data,
                                 detail::block_of(from, row, 0, 1, 1).data, to.cols * size);
                   }
                 }
               });
}

}  // namespace hl::cpu
