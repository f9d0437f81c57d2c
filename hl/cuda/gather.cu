// Gathers move the widest words that fit all rows. Columns are picked out of shared memory.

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

HL_CALLS_USER_CODE
template <class Visit>
HL_HOST_DEVICE HL_INLINE void with_word_of(int bytes, Visit visit) {
  if (bytes == sizeof(uint4)) return visit(uint4{});
  if (bytes == sizeof(uint2)) return visit(uint2{});
  if (bytes == sizeof(uint32_t)) return visit(uint32_t{});
  visit(uint16_t{});
}

// Views are in words. A block takes `team` columns of `teams` rows at a time.
struct RowArgs {
  hl_view out;
  hl_view x;
  detail::Indices indices;
  uint32_t team;
  uint32_t teams;
  Divisor parts;
};

template <class Word>
__global__ void __launch_bounds__(kBlockThreads) gather_rows_kernel(const RowArgs args) {
  const uint32_t tile = args.parts.divide(blockIdx.x);
  const int64_t col =
      int64_t{blockIdx.x - tile * args.parts.value} * args.team + threadIdx.x % args.team;
  const int64_t first_row = int64_t{tile} * args.teams * kInFlight + threadIdx.x / args.team;
  const auto row_of = [&](int i) { return first_row + i * args.teams; };
  wait_for_previous_kernel();
  if (col >= args.out.cols) return;
  int indices[kInFlight];
  Word words[kInFlight] = {};
  for (int i = 0; i < kInFlight; ++i) {
    indices[i] = row_of(i) < args.out.rows ? args.indices.list[row_of(i)] : -1;
  }
  for (int i = 0; i < kInFlight; ++i) {
    if (args.indices.picks(indices[i])) words[i] = element_of<Word>(args.x, indices[i], col);
  }
  for (int i = 0; i < kInFlight && row_of(i) < args.out.rows; ++i) {
    element_of<Word>(args.out, row_of(i), col) = words[i];
    args.indices.check(indices[i], row_of(i));
  }
}

void gather_rows(const detail::Gather& job) {
  const int bytes = std::min(word_bytes_of(job.out), word_bytes_of(job.x));
  const hl_view out = in_words(job.out, bytes);
  const int64_t parts = ceil_div(out.cols, kBlockThreads);
  const int64_t team =
      std::min<int64_t>(out.cols, detail::round_up(ceil_div(out.cols, parts), kWarpThreads));
  RowArgs args{out,          in_words(job.x, bytes),       job.indices,
               narrow(team), narrow(kBlockThreads / team), Divisor::of(narrow(parts))};
  const Grid grid{narrow(ceil_div(out.rows, int64_t{args.teams} * kInFlight) * parts), 1,
                  args.team * args.teams};
  with_word_of(bytes, [&](auto word) {
    launch(job.function, gather_rows_kernel<decltype(word)>, grid, args);
  });
}

// A block takes `rows` rows. `out` is in packs of the kernel's width.
struct ColumnArgs {
  hl_view out;
  hl_view x;
  detail::Indices indices;
  uint32_t rows;
  uint32_t team;
  hl_view staged;  // x in words.
  int staged_word_bytes;
  Divisor staged_cols;
};

template <class Word>
__device__ void stage(Word* to, const ColumnArgs& args, int64_t first_row, uint32_t rows) {
  const uint32_t count = rows * args.staged_cols.value;
  for (uint32_t first = threadIdx.x; first < count; first += kInFlight * blockDim.x) {
    Word words[kInFlight];
    for (int i = 0; i < kInFlight; ++i) {
      const uint32_t at = ::min(first + i * blockDim.x, count - 1);
      const uint32_t row = args.staged_cols.divide(at);
      words[i] = element_of<Word>(args.staged, first_row + row, at - row * args.staged_cols.value);
    }
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * blockDim.x < count) to[first + i * blockDim.x] = words[i];
    }
  }
}

template <class Element, int Width, bool Staged>
__global__ void __launch_bounds__(tuning::kMostGatherThreads)
    gather_cols_kernel(const ColumnArgs args) {
  struct alignas(Width * sizeof(Element)) Pack {
    Element at[Width];
  };
  extern __shared__ uint4 shared[];
  const int64_t first_row = int64_t{blockIdx.x} * args.rows;
  const auto rows = static_cast<uint32_t>(::min(int64_t{args.rows}, args.out.rows - first_row));
  wait_for_previous_kernel();
  if constexpr (Staged) {
    with_word_of(args.staged_word_bytes, [&](auto word) {
      stage(reinterpret_cast<decltype(word)*>(shared), args, first_row, rows);
    });
    __syncthreads();
  }
  for (int64_t pack = int64_t{blockIdx.y} * args.team + threadIdx.x % args.team;
       pack < args.out.cols; pack += int64_t{gridDim.y} * args.team) {
    int indices[Width];
    for (int i = 0; i < Width; ++i) indices[i] = args.indices.list[pack * Width + i];
    for (uint32_t row = threadIdx.x / args.team; row < rows; row += blockDim.x / args.team) {
      const Element* from =
          Staged ? reinterpret_cast<Element*>(shared) + row * static_cast<uint32_t>(args.x.cols)
                 : &element_of<Element>(args.x, first_row + row, 0);
      Pack picked;
      for (int i = 0; i < Width; ++i)
        picked.at[i] = args.indices.picks(indices[i]) ? from[indices[i]] : 0;
      element_of<Pack>(args.out, first_row + row, pack) = picked;
    }
    for (int i = 0; blockIdx.x == 0 && i < Width; ++i)
      args.indices.check(indices[i], pack * Width + i);
  }
}

template <class Element, int Width>
void gather_cols(const detail::Gather& job) {
  const DeviceFacts device = device_facts(job.function);
  const hl_view out = in_words(job.out, Width * sizeof(Element));
  const int64_t row_bytes = job.x.cols * int64_t{sizeof(Element)};
  // A staged row is one block's, so there must be rows enough for the device, or little to do.
  const bool staged = row_bytes > 0 && row_bytes <= device.shared_bytes_per_block &&
                      job.x.cols <= job.out.cols * tuning::kLeastStagedShare &&
                      (out.rows >= device.multiprocessors || out.cols <= kBlockThreads);
  const int64_t threads =
      staged && row_bytes > tuning::kStagedGatherBytes ? tuning::kMostGatherThreads : kBlockThreads;
  const int64_t team = std::min(out.cols, threads);
  const int64_t teams = threads / team;
  const int64_t most_rows =
      staged ? std::max<int64_t>(tuning::kStagedGatherBytes / row_bytes, 1) : teams * kInFlight;
  const int64_t rows = std::min(most_rows, ceil_div(out.rows, device.resident_threads() / threads));

  ColumnArgs args{out, job.x, job.indices, narrow(rows), narrow(team), {}, 0, {}};
  Grid grid{narrow(ceil_div(out.rows, rows)), 1, narrow(team * teams)};
  if (staged) {
    args.staged_word_bytes = word_bytes_of(job.x);
    args.staged = in_words(job.x, args.staged_word_bytes);
    args.staged_cols = Divisor::of(narrow(args.staged.cols));
    grid.shared_bytes = narrow(rows * row_bytes);
  } else {
    grid.parts = narrow(std::min(ceil_div(out.cols, team), kMaxGridParts));
  }
  launch(
      job.function,
      staged ? gather_cols_kernel<Element, Width, true> : gather_cols_kernel<Element, Width, false>,
      grid, args);
}

}  // namespace

void run(hl_context& /*context*/, const detail::Gather& job) {
  if (job.of == detail::Axis::row) return gather_rows(job);
  detail::with_word_type(job.out.dtype, [&](auto word) {
    using Element = decltype(word);
    word_bytes_of(job.out) == kPackBytes ? gather_cols<Element, kPackBytes / sizeof(Element)>(job)
                                         : gather_cols<Element, 1>(job);
  });
}

}  // namespace hl::gpu
