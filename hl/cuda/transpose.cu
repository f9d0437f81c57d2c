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

/// Rows and columns count cells, and leading dimensions words.
struct TransposeArgs : detail::TransposeBlock {
  Divisor tiles_down;
};

/// A cell of one element.
template <class Element>
struct Single {
  using Word = Element;
  using Slot = stl::conditional_t<sizeof(Word) < 4, uint32_t, Word>;
  static constexpr int kSide = 1;

  __device__ HL_INLINE static Slot load(const Word* from, int64_t /*ld*/) { return *from; }
  __device__ HL_INLINE static void store(Slot cell, Word* to, int64_t /*ld*/) {
    *to = static_cast<Word>(cell);
  }
};

/// A cell of 2 x 2 16-bit elements, which doubles the bytes that each access moves.
struct Quad {
  using Word = uint32_t;
  using Slot = uint2;
  static constexpr int kSide = 2;

  __device__ HL_INLINE static Slot load(const Word* from, int64_t ld) {
    return {from[0], from[ld]};
  }
  __device__ HL_INLINE static void store(Slot cell, Word* to, int64_t ld) {
    to[0] = __byte_perm(cell.x, cell.y, 0x5410);
    to[ld] = __byte_perm(cell.x, cell.y, 0x7632);
  }
};

/// Calls visit(i, row, col) for the thread's cells of a tile that is Cols wide. The thread's own
/// part of each position is apart from the constant one, which the compiler then folds.
template <int LogTile, int Cols, class Visit>
__device__ HL_INLINE void for_own_cells(Visit visit) {
  const int row = static_cast<int>(threadIdx.x / Cols);
  const int col = static_cast<int>(threadIdx.x % Cols);
#pragma unroll
  for (int i = 0; i < (1 << LogTile) / kBlockThreads; ++i) {
    visit(i, row + i * kBlockThreads / Cols, col + i * kBlockThreads % Cols);
  }
}

template <class Cell, int LogTile, int LogCols>
__global__ void __launch_bounds__(kBlockThreads) transpose_kernel(const TransposeArgs args) {
  constexpr int kCols = 1 << LogCols;
  constexpr int kRows = 1 << (LogTile - LogCols);
  // Spreads the elements of a warp's stores over the banks.
  constexpr int kPitch =
      kCols + (kRows < kWarpThreads ? kWarpThreads / kRows : (kCols > 1 ? 1 : 0));
  using Word = typename Cell::Word;
  using Slot = typename Cell::Slot;
  __shared__ Slot tile[kRows * kPitch];

  const uint32_t across = args.tiles_down.divide(blockIdx.x);
  const int64_t first_row = int64_t{blockIdx.x - across * args.tiles_down.value} * kRows;
  const int64_t first_col = int64_t{across} * kCols;
  const auto rows = static_cast<int>(::min(args.rows - first_row, int64_t{kRows}));
  const auto cols = static_cast<int>(::min(args.cols - first_col, int64_t{kCols}));
  const int64_t from_step = Cell::kSide * args.from_ld;
  const int64_t to_step = Cell::kSide * args.to_ld;
  const Word* from = static_cast<const Word*>(args.from) + first_row * from_step + first_col;
  Word* to = static_cast<Word*>(args.to) + first_col * to_step + first_row;
  wait_for_previous_kernel();

  Slot loaded[(1 << LogTile) / kBlockThreads];
  for_own_cells<LogTile, kCols>([&](int i, int row, int col) {
    loaded[i] =
        row < rows && col < cols ? Cell::load(from + row * from_step + col, args.from_ld) : Slot{};
  });
  for_own_cells<LogTile, kCols>(
      [&](int i, int row, int col) { tile[row * kPitch + col] = loaded[i]; });
  __syncthreads();
  for_own_cells<LogTile, kRows>([&](int /*i*/, int col, int row) {
    const Slot cell = tile[row * kPitch + col];
    if (row < rows && col < cols) Cell::store(cell, to + col * to_step + row, args.to_ld);
  });
}

template <class Cell, int LogTile, int... LogCols>
auto kernel_for(int log_cols, std::integer_sequence<int, LogCols...> /*all*/) {
  constexpr void (*kKernels[])(TransposeArgs) = {transpose_kernel<Cell, LogTile, LogCols>...};
  return kKernels[log_cols];
}

template <int LogTile>
int log_side(int64_t length) {
  int log = 0;
  while (log < LogTile / 2 && int64_t{1} << log < length) ++log;
  return log;
}

template <class Cell, int LogTile>
void transpose_tiles(const detail::Transposition& job) {
  const int64_t rows = job.x.rows / Cell::kSide;
  const int64_t cols = job.x.cols / Cell::kSide;
  const int log_cols = cols <= rows ? log_side<LogTile>(cols) : LogTile - log_side<LogTile>(rows);
  const int64_t down = detail::ceil_div(rows, 1 << (LogTile - log_cols));
  const Grid grid{narrow(down * detail::ceil_div(cols, 1 << log_cols)), 1, kBlockThreads};
  TransposeArgs args{
      {job.out.data, job.out.ld / Cell::kSide, job.x.data, job.x.ld / Cell::kSide, rows, cols},
      Divisor::of(narrow(down))};
  launch(job.function,
         kernel_for<Cell, LogTile>(log_cols, std::make_integer_sequence<int, LogTile + 1>{}), grid,
         args);
}

template <class Cell>
void transpose_cells(const detail::Transposition& job) {
  const int64_t cells = job.x.rows * job.x.cols / (Cell::kSide * Cell::kSide);
  if (cells < tuning::kSmallTransposeCells) {
    return transpose_tiles<Cell, tuning::kLogSmallTransposeTile>(job);
  }
  transpose_tiles<Cell, tuning::kLogTransposeTile>(job);
}

bool has_whole_words(const hl_view& view) {
  return reinterpret_cast<uintptr_t>(view.data) % 4 == 0 && view.cols % 2 == 0 && view.ld % 2 == 0;
}

}  // namespace

void run(hl_context& /*context*/, const detail::Transposition& job) {
  if (detail::size_of(job.x.dtype) == 2 && has_whole_words(job.x) && has_whole_words(job.out)) {
    return transpose_cells<Quad>(job);
  }
  detail::with_word_type(job.x.dtype,
                         [&](auto word) { transpose_cells<Single<decltype(word)>>(job); });
}

}  // namespace hl::gpu
