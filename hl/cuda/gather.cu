// A team of threads copies a row, or a part of a long one, in the widest words that fit all rows.

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/fault.cuh"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/ops/device_ops.h"

namespace hl::gpu {
namespace {

// Sizes are in words.
struct GatherArgs {
  void* out;
  const void* x;
  const int* indices;
  int64_t out_ld;
  int64_t x_ld;
  int64_t indices_ld;
  int64_t rows;
  int64_t x_rows;
  int64_t cols;
  int team_log2;
  uint32_t fault_code;
  uint32_t* fault;
};

template <class Word>
__global__ void __launch_bounds__(kBlockThreads) gather_kernel(const GatherArgs args) {
  const int64_t row = (int64_t{blockIdx.x} * kBlockThreads + threadIdx.x) >> args.team_log2;
  const uint32_t team = 1U << args.team_log2;
  wait_for_previous_kernel();
  if (row >= args.rows) return;
  const int index = args.indices[row * args.indices_ld];
  if (detail::is_bad_index(index, args.x_rows)) {
    return report_bad_value(args.fault, args.fault_code, index, static_cast<uint32_t>(row));
  }
  for (int64_t col = blockIdx.y * team + (threadIdx.x & (team - 1)); col < args.cols;
       col += gridDim.y * team) {
    static_cast<Word*>(args.out)[row * args.out_ld + col] =
        index >= 0 ? static_cast<const Word*>(args.x)[index * args.x_ld + col] : Word{};
  }
}

template <class Word>
void queue(const detail::RowGather& job) {
  const auto words = [&](int64_t elements) {
    return elements * detail::size_of(job.out.dtype) / int64_t{sizeof(Word)};
  };
  const int64_t cols = words(job.out.cols);
  int team_log2 = 0;
  while ((int64_t{1} << team_log2) < std::min<int64_t>(cols, kBlockThreads)) ++team_log2;
  const Workspace space = workspace(job.function);
  GatherArgs args{job.out.data,
                  job.x.data,
                  static_cast<const int*>(job.indices.data),
                  words(job.out.ld),
                  words(job.x.ld),
                  job.indices.ld,
                  job.out.rows,
                  job.x.rows,
                  cols,
                  team_log2,
                  value_fault_code(job.function, detail::kBadIndexProblem),
                  space.fault};
  launch(job.function, gather_kernel<Word>,
         {narrow(detail::ceil_div(job.out.rows << team_log2, kBlockThreads)),
          narrow(std::clamp<int64_t>(detail::ceil_div(cols, kBlockThreads), 1, kMaxGridParts)),
          kBlockThreads},
         args);
}

}  // namespace

void run(hl_context& /*context*/, const detail::RowGather& job) {
  const int64_t size = detail::size_of(job.out.dtype);
  const auto fits = [&](int64_t word_bytes) {
    const auto aligned = [&](const hl_view& view) {
      return rows_aligned(static_cast<const char*>(view.data), view.ld * size, view.rows,
                          word_bytes);
    };
    return job.out.cols * size % word_bytes == 0 && aligned(job.out) && aligned(job.x);
  };
  if (fits(sizeof(uint4))) return queue<uint4>(job);
  if (fits(sizeof(uint2))) return queue<uint2>(job);
  if (fits(sizeof(uint32_t))) return queue<uint32_t>(job);
  queue<uint16_t>(job);
}

}  // namespace hl::gpu
