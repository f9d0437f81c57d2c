// Gathers move the widest words that fit all rows. Columns are picked out of shared memory.

#include <cuda_pipeline_primitives.h>

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/tuning.h"
#include "hl/ops/device_ops.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::element_of;

constexpr int kInFlight = tuning::kGatheredWordsInFlight;

// The widest, up to 16, into which each row divides.
int word_bytes_of(const hl_view& view) {
  const int64_t size = detail::size_of(view.dtype);
  int bytes = kPackBytes;
  while (view.cols * size % bytes != 0 ||
         !rows_aligned(static_cast<const char*>(view.data), view.ld * size, view.rows, bytes)) {
    bytes /= 2;
  }
  return bytes;
}

hl_view in_words(hl_view view, int word_bytes) {
  const int elements = word_bytes / detail::size_of(view.dtype);
  return {view.data, view.rows, view.cols / elements, view.ld / elements, view.dtype};
}

// Views are in words. A block has `teams` teams, which each take a part of a few rows.
struct RowArgs {
  hl_view out;
  hl_view x;
  detail::Indices indices;
  uint32_t team;
  uint32_t teams;
  Divisor parts;
};

// A thread has Rows x Cols words in flight.
template <class Word, int Rows, int Cols>
__global__ void __launch_bounds__(kBlockThreads) gather_rows_kernel(const RowArgs args) {
  const uint32_t tile = args.parts.divide(blockIdx.x);
  const int64_t col =
      int64_t{blockIdx.x - tile * args.parts.value} * args.team * Cols + threadIdx.x % args.team;
  const uint32_t first_row = tile * args.teams * Rows + threadIdx.x / args.team;
  const auto row_of = [&](int i) { return first_row + i * args.teams; };
  const auto rows = static_cast<uint32_t>(args.out.rows);
  const auto left = static_cast<uint32_t>(::min(args.out.cols - col, int64_t{INT32_MAX}));
  wait_for_previous_kernel();
  if (col >= args.out.cols) return;
  int indices[Rows];
  Word words[Rows][Cols];
  for (int i = 0; i < Rows; ++i) indices[i] = args.indices.list[::min(row_of(i), rows - 1)];
  for (int i = 0; i < Rows; ++i) {
    const Word* from = &element_of<Word>(args.x, static_cast<uint32_t>(indices[i]), col);
    for (int j = 0; j < Cols; ++j) {
      words[i][j] =
          args.indices.picks(indices[i]) && j * args.team < left ? from[j * args.team] : Word{};
    }
  }
  for (int i = 0; i < Rows && row_of(i) < rows; ++i) {
    Word* to = &element_of<Word>(args.out, row_of(i), col);
    for (int j = 0; j < Cols; ++j) {
      if (j * args.team < left) to[j * args.team] = words[i][j];
    }
    args.indices.check(indices[i], row_of(i));
  }
}

template <class Word, int Rows, int Cols>
void queue_rows(const detail::Gather& job) {
  const hl_view out = in_words(job.out, sizeof(Word));
  const int64_t threads = ceil_div(out.cols, Cols);
  const int64_t parts = ceil_div(threads, kBlockThreads);
  const int64_t team = std::min(threads, detail::round_up(ceil_div(threads, parts), kWarpThreads));
  RowArgs args{out,          in_words(job.x, sizeof(Word)), job.indices,
               narrow(team), narrow(kBlockThreads / team),  Divisor::of(narrow(parts))};
  launch(
      job.function, gather_rows_kernel<Word, Rows, Cols>,
      {narrow(ceil_div(out.rows, int64_t{args.teams} * Rows) * parts), 1, args.team * args.teams},
      args);
}

// A warp's access must still cover whole sectors.
template <class Word>
void gather_rows_in(const detail::Gather& job) {
  const int64_t bytes = job.out.cols * detail::size_of(job.out.dtype);
  if (bytes >= tuning::kLongGatheredRowBytes) return queue_rows<Word, 2, 8>(job);
  if (bytes >= tuning::kMiddleGatheredRowBytes) return queue_rows<Word, 4, 2>(job);
  queue_rows<Word, 4, 1>(job);
}

void gather_rows(const detail::Gather& job) {
  switch (std::min(word_bytes_of(job.out), word_bytes_of(job.x))) {
    case sizeof(uint4):
      return queue_rows<uint4, kInFlight, 1>(job);
    case sizeof(uint2):
      return gather_rows_in<uint2>(job);
    case sizeof(uint32_t):
      return gather_rows_in<uint32_t>(job);
    default:
      return gather_rows_in<uint16_t>(job);
  }
}

// A block takes `rows` rows.
struct ColumnArgs {
  hl_view out;
  hl_view x;
  detail::Indices indices;
  uint32_t rows;
  uint32_t team;
};

// Returns the copy, which is as far from an aligned address as `from` is.
template <class Element>
__device__ const Element* stage(uint4* shared, const Element* from, uint32_t count) {
  constexpr uint32_t kWidth = kPackBytes / sizeof(Element);
  const auto skipped =
      static_cast<uint32_t>(reinterpret_cast<uintptr_t>(from) % kPackBytes / sizeof(Element));
  Element* to = reinterpret_cast<Element*>(shared) + skipped;
  const uint32_t head = ::min((kWidth - skipped) % kWidth, count);
  const uint32_t tail = count - (count - head) % kWidth;
  for (uint32_t at = head + threadIdx.x * kWidth; at < tail; at += blockDim.x * kWidth) {
    __pipeline_memcpy_async(to + at, from + at, kPackBytes);
  }
  __pipeline_commit();
  if (threadIdx.x < head) to[threadIdx.x] = from[threadIdx.x];
  if (tail + threadIdx.x < count) to[tail + threadIdx.x] = from[tail + threadIdx.x];
  __pipeline_wait_prior(0);
  __syncthreads();
  return to;
}

// A thread takes a pack's worth of columns: one pack if those are aligned, else a team apart.
template <class Element, bool InPacks, bool Staged>
__global__ void __launch_bounds__(tuning::kMostGatherThreads)
    gather_cols_kernel(const ColumnArgs args) {
  constexpr int kWidth = kPackBytes / sizeof(Element);
  struct alignas(kPackBytes) Pack {
    Element at[kWidth];
  };
  extern __shared__ uint4 shared[];
  const int64_t first_row = int64_t{blockIdx.x} * args.rows;
  const auto rows = static_cast<uint32_t>(::min(int64_t{args.rows}, args.out.rows - first_row));
  const auto cols = static_cast<uint32_t>(args.out.cols);
  const uint32_t gap = InPacks ? 1 : args.team;
  const Element* x = &element_of<Element>(args.x, first_row, 0);
  wait_for_previous_kernel();
  if constexpr (Staged)
    x = stage(shared, x, static_cast<uint32_t>((rows - 1) * args.x.ld + args.x.cols));

  for (uint32_t col =
           blockIdx.y * args.team * kWidth + threadIdx.x % args.team * (InPacks ? kWidth : 1);
       col < cols; col += gridDim.y * args.team * kWidth) {
    int indices[kWidth];
    for (int i = 0; i < kWidth; ++i)
      indices[i] = InPacks || col + i * gap < cols ? args.indices.list[col + i * gap] : -1;
#pragma unroll 1
    for (uint32_t row = threadIdx.x / args.team; row < rows; row += blockDim.x / args.team) {
      const Element* from = x + row * args.x.ld;
      Element* to = &element_of<Element>(args.out, first_row + row, col);
      Pack picked;
      for (int i = 0; i < kWidth; ++i)
        picked.at[i] = args.indices.picks(indices[i]) ? from[indices[i]] : 0;
      if constexpr (InPacks) *reinterpret_cast<Pack*>(to) = picked;
      for (int i = 0; !InPacks && i < kWidth; ++i) {
        if (col + i * gap < cols) to[i * gap] = picked.at[i];
      }
    }
    for (int i = 0; blockIdx.x == 0 && i < kWidth; ++i)
      args.indices.check(indices[i], col + i * gap);
  }
}

template <class Element, bool InPacks>
void gather_cols(const detail::Gather& job) {
  constexpr int64_t kSize = sizeof(Element);
  const DeviceFacts device = device_facts(job.function);
  const int64_t packs = ceil_div(job.out.cols, kPackBytes / kSize);
  const int64_t row_bytes = job.x.cols * kSize;
  // Rows are staged with their padding, so those with much of it go one at a time.
  const bool dense = job.x.rows > 1 && job.x.ld <= 2 * job.x.cols;
  const bool fills_a_block = row_bytes >= int64_t{kBlockThreads} * kPackBytes;
  const bool staged = row_bytes > 0 && row_bytes + kPackBytes <= device.shared_bytes_per_block &&
                      (dense || fills_a_block) &&
                      job.x.cols <= job.out.cols * tuning::kLeastStagedShare &&
                      (job.out.rows >= device.multiprocessors || packs <= kBlockThreads);
  const int64_t threads =
      staged && row_bytes > tuning::kStagedGatherBytes ? tuning::kMostGatherThreads : kBlockThreads;
  const int64_t team = std::min(packs, threads);
  const int64_t teams = threads / team;
  int64_t rows = teams * kInFlight;
  if (staged)
    rows = dense ? std::max<int64_t>(tuning::kStagedGatherBytes / (job.x.ld * kSize), 1) : 1;
  rows = std::min(rows, ceil_div(job.out.rows, device.resident_threads() / threads));

  ColumnArgs args{job.out, job.x, job.indices, narrow(rows), narrow(team)};
  Grid grid{narrow(ceil_div(job.out.rows, rows)), 1, narrow(team * teams)};
  if (staged) {
    grid.shared_bytes = narrow((rows - 1) * job.x.ld * kSize + row_bytes + kPackBytes);
  } else {
    grid.parts = narrow(std::min(ceil_div(packs, team), kMaxGridParts));
  }
  launch(job.function,
         staged ? gather_cols_kernel<Element, InPacks, true>
                : gather_cols_kernel<Element, InPacks, false>,
         grid, args);
}

}  // namespace

void run(hl_context& /*context*/, const detail::Gather& job) {
  if (job.of == detail::Axis::row) return gather_rows(job);
  detail::with_word_type(job.out.dtype, [&](auto word) {
    using Element = decltype(word);
    word_bytes_of(job.out) == kPackBytes ? gather_cols<Element, true>(job)
                                         : gather_cols<Element, false>(job);
  });
}

}  // namespace hl::gpu
