// One kernel for all the copies. A warp takes a row.

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/upload.h"
#include "hl/ops/device_ops.h"

namespace hl::gpu {
namespace {

constexpr int kWarps = kBlockThreads / kWarpThreads;

// Sizes are in elements, and fit an int as they do for BLAS.
struct Entry {
  void* to;
  const void* from;
  int to_ld;
  int from_ld;
  int cols;
  int end_row;  // Among the rows of all the copies.
};

struct Table {
  const Entry* entries;
  detail::Ranges rows;
};

template <class Word>
__global__ void __launch_bounds__(kBlockThreads) copy_list_kernel(const Table table) {
  const int64_t among_all = int64_t{blockIdx.x} * kWarps + threadIdx.x / kWarpThreads;
  wait_for_previous_kernel();
  const int place = table.rows.place_of(among_all);
  if (place < 0) return;
  const Entry entry = table.entries[place + 1];
  const int64_t row = among_all - table.rows.begins[place];
  Word* __restrict__ to = static_cast<Word*>(entry.to) + row * entry.to_ld;
  const Word* __restrict__ from = static_cast<const Word*>(entry.from) + row * entry.from_ld;
#pragma unroll 4
  for (int64_t col = threadIdx.x % kWarpThreads; col < entry.cols; col += kWarpThreads)
    to[col] = from[col];
}

}  // namespace

void run(hl_context& context, const detail::CopyList& job) {
  std::vector<Entry> entries(1);  // The first only gives the start of the rows.
  entries.reserve(job.copies.size() + 1);
  for (const auto& [to, from] : job.copies) {
    entries.push_back({to.data, from.data, static_cast<int>(to.ld), static_cast<int>(from.ld),
                       static_cast<int>(to.cols),
                       entries.back().end_row + static_cast<int>(to.rows)});
  }
  const Uploaded uploaded(job.function, context, entries.data(), entries.size() * sizeof(Entry));
  const auto* first = reinterpret_cast<const Entry*>(uploaded.data());
  const auto ends_from = [&](const Entry* entry) {
    return detail::IntList{&entry->end_row, sizeof(Entry) / sizeof(int),
                           static_cast<int>(job.copies.size())};
  };
  Table table{first, {ends_from(first), ends_from(first + 1), 0, 0, {}}};
  launch(job.function,
         job.copies[0].to.dtype == HL_F32 ? copy_list_kernel<float> : copy_list_kernel<double>,
         {narrow(detail::ceil_div(entries.back().end_row, kWarps)), 1, kBlockThreads}, table);
}

}  // namespace hl::gpu
