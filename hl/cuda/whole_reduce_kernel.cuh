// The kernel for one result from a matrix that cannot be read as one row: it is padded, or too
// long. A block takes a run of tiles, in each of which a thread makes one round of loads.
#pragma once

#include "hl/cuda/row_reduce_kernel.cuh"

namespace hl::gpu {

template <class R>
__global__ void __launch_bounds__(kBlockThreads, row_blocks<R>(long_rows<R>()))
    whole_kernel(R reduction, const WholeArgs args) {
  using Packs = Round<R, kPackWidth<R>, kUnalignedFetch<R>, long_rows<R>().loads>;
  const uint32_t row_lane = args.lanes.divide(threadIdx.x);
  const uint32_t first_col = (threadIdx.x - row_lane * args.lanes.value) * kPackWidth<R>;
  const uint32_t begin = blockIdx.y * args.part_length;
  const uint32_t end = row_lane < args.row_lanes ? ::min(begin + args.part_length, args.tiles) : 0;
  wait_for_previous_kernel();

  auto total = reduction.init();
  for (uint32_t tile = begin; tile < end; ++tile) {
    const uint32_t down = args.tiles_across.divide(tile);
    const uint32_t row = down * args.tile_rows + row_lane;
    const uint32_t col = (tile - down * args.tiles_across.value) * args.tile_cols + first_col;
    const Packs packs(args, row, col, args.rows_apart, args.cols_apart, [&](int i) {
      const uint32_t own_row = row + i * args.rows_apart;
      const uint32_t cols = own_row + 1 == args.rows ? args.last_row_cols : args.cols;
      return own_row < args.rows ? static_cast<int>(cols - col - i * args.cols_apart) : 0;
    });
    auto state = reduction.init();
#pragma unroll
    for (int i = 0; i < Packs::kPacks; ++i) {
      const uint32_t index = (row + i * args.rows_apart) * args.cols + col + i * args.cols_apart;
      add_to_row(reduction, packs, i, index, state);
    }
    total = reduction.merge(total, state);
  }
  total = merge_in_block(reduction, total, kBlockThreads);
  if (gridDim.y > 1 && !merge_parts(reduction, args, 0, total)) return;
  if (threadIdx.x == 0) save_result(reduction, args, 0, total, args.count);
}

}  // namespace hl::gpu
