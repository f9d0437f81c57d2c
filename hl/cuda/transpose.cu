// A block transposes a tile through shared memory, so that both its loads and its stores run along
// rows. A tile is square, or as narrow as the matrix.

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/tuning.h"
#include "hl/ops/device_ops.h"

namespace hl::gpu {
namespace {

constexpr int kLogTile = tuning::kLogTransposeTile;

/// Rows and columns are those of `from`.
struct TransposeArgs {
  void* to;
  int64_t to_ld;
  const void* from;
  int64_t from_ld;
  int64_t rows;
  int64_t cols;
  Divisor tiles_down;
};

/// Calls visit(i, row, col) for the thread's elements of a tile that is Cols wide. The thread's own
/// part of each position is apart from the constant one, which the compiler then folds.
template <int Cols, class Visit>
__device__ HL_INLINE void for_own_elements(Visit visit) {
  const int row = static_cast<int>(threadIdx.x / Cols);
  const int col = static_cast<int>(threadIdx.x % Cols);
#pragma unroll
  for (int i = 0; i < (1 << kLogTile) / kBlockThreads; ++i) {
    visit(i, row + i * kBlockThreads / Cols, col + i * kBlockThreads % Cols);
  }
}

template <class Word, int LogCols>
__global__ void __launch_bounds__(kBlockThreads) transpose_kernel(const TransposeArgs args) {
  constexpr int kCols = 1 << LogCols;
  constexpr int kRows = 1 << (kLogTile - LogCols);
  // Spreads the elements of a warp's stores over the banks.
  constexpr int kPitch =
      kCols + (kRows < kWarpThreads ? kWarpThreads / kRows : (kCols > 1 ? 1 : 0));
  using Slot = stl::conditional_t<sizeof(Word) < 4, uint32_t, Word>;
  __shared__ Slot tile[kRows * kPitch];

  const uint32_t across = args.tiles_down.divide(blockIdx.x);
  const int64_t first_row = int64_t{blockIdx.x - across * args.tiles_down.value} * kRows;
  const int64_t first_col = int64_t{across} * kCols;
  const auto rows = static_cast<int>(::min(args.rows - first_row, int64_t{kRows}));
  const auto cols = static_cast<int>(::min(args.cols - first_col, int64_t{kCols}));
  const Word* from = static_cast<const Word*>(args.from) + first_row * args.from_ld + first_col;
  Word* to = static_cast<Word*>(args.to) + first_col * args.to_ld + first_row;
  wait_for_previous_kernel();

  Slot loaded[(1 << kLogTile) / kBlockThreads];
  for_own_elements<kCols>([&](int i, int row, int col) {
    loaded[i] = row < rows && col < cols ? from[row * args.from_ld + col] : 0;
  });
  for_own_elements<kCols>([&](int i, int row, int col) { tile[row * kPitch + col] = loaded[i]; });
  __syncthreads();
  for_own_elements<kRows>([&](int /*i*/, int col, int row) {
    const auto word = static_cast<Word>(tile[row * kPitch + col]);
    if (row < rows && col < cols) to[col * args.to_ld + row] = word;
  });
}

template <class Word, int... LogCols>
auto kernel_for(int log_cols, std::integer_sequence<int, LogCols...> /*all*/) {
  constexpr void (*kKernels[])(TransposeArgs) = {transpose_kernel<Word, LogCols>...};
  return kKernels[log_cols];
}

int log_side(int64_t length) {
  int log = 0;
  while (log < kLogTile / 2 && int64_t{1} << log < length) ++log;
  return log;
}

}  // namespace

void run(hl_context& /*context*/, const detail::Transposition& job) {
  const hl_view& x = job.x;
  const int log_cols = x.cols <= x.rows ? log_side(x.cols) : kLogTile - log_side(x.rows);
  const int64_t down = detail::ceil_div(x.rows, 1 << (kLogTile - log_cols));
  const Grid grid{narrow(down * detail::ceil_div(x.cols, 1 << log_cols)), 1, kBlockThreads};
  TransposeArgs args{
      job.out.data, job.out.ld, x.data, x.ld, x.rows, x.cols, Divisor::of(narrow(down))};
  job.visit([&](auto word) {
    launch(job.function,
           kernel_for<decltype(word)>(log_cols, std::make_integer_sequence<int, kLogTile + 1>{}),
           grid, args);
  });
}

}  // namespace hl::gpu
