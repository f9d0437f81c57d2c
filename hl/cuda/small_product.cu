// A block computes one small tile of the product, so that even a small product fills the device.
// Its warps share out the depth, and their sums are added in a fixed order.

#include "hl/cuda/small_product.h"

#include <cuda_pipeline_primitives.h>

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/cuda/tuning.h"
#include "hl/ops/activation_choice.h"
#include "hl_activation.h"

namespace hl::gpu {
namespace {

constexpr int kQuad = 4;  // A lane has 4 x 4 sums, and a warp has 4 x 8 lanes.
constexpr int kTileRows = 4 * kQuad;
constexpr int kTileCols = 8 * kQuad;
constexpr int kWarps = 8;
constexpr int kThreads = 32 * kWarps;
constexpr int kSliceDepth = 64;
constexpr int kStages = 3;

struct Factor {
  const float* data;
  int ld;
  int rows;
  int cols;
};

struct SmallProductArgs {
  Factor a;
  Factor b;
  hl_view c;
  int slices;
  Activated then;
};

// Fills `Width` floats of shared memory from global memory if they are `present`, else with zeros.
template <int Width>
__device__ void start_copy(float* to, const float* from, bool present) {
#if __CUDA_ARCH__ >= 800
  const auto shared = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  if constexpr (Width == kQuad) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(from),
                 "r"(present ? 16 : 0));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(shared), "l"(from),
                 "r"(present ? 4 : 0));
  }
#else
  for (int i = 0; i < Width; ++i) to[i] = present ? from[i] : 0;
#endif
}

// A slice of the depth, for the tile's `Lines` rows of a or columns of b. It lies as the factor
// does: with the depth along the rows, or down the columns.
template <int Lines, bool DepthAlongRows>
struct Slice {
  static constexpr int kRows = DepthAlongRows ? Lines : kSliceDepth;
  static constexpr int kCols = DepthAlongRows ? kSliceDepth : Lines;

  // The padding, and the choice of a lane's lines, keep a warp's reads in different banks.
  alignas(float4) float values[kRows][kCols + (DepthAlongRows ? kQuad : 0)];

  __device__ static int line(int lane_group, int i) {
    return DepthAlongRows ? lane_group + i * (Lines / kQuad) : lane_group * kQuad + i;
  }

  // What lies past the factor's edges is 0.
  template <int Width>
  __device__ void fetch(const Factor& factor, int first_line, int first_depth) {
    constexpr int kRowsAtOnce = kThreads * Width / kCols;
    const int own_row = static_cast<int>(threadIdx.x * Width / kCols);
    const int own_col = static_cast<int>(threadIdx.x * Width % kCols);
    const int row = (DepthAlongRows ? first_line : first_depth) + own_row;
    const int col = (DepthAlongRows ? first_depth : first_line) + own_col;
    const float* from = factor.data + int64_t{row} * factor.ld + col;
#pragma unroll
    for (int down = 0; down < kRows; down += kRowsAtOnce) {
      start_copy<Width>(&values[own_row + down][own_col], from + int64_t{down} * factor.ld,
                        row + down < factor.rows && col < factor.cols);
    }
  }

  // Gives a lane's four lines, at four depths from `depth` on.
  __device__ void read(float (&by_line)[kQuad][kQuad], int lane_group, int depth) const {
    for (int i = 0; i < kQuad; ++i) {
      const float4 quad = *reinterpret_cast<const float4*>(
          DepthAlongRows ? &values[line(lane_group, i)][depth]
                         : &values[depth + i][line(lane_group, 0)]);
      const float each[] = {quad.x, quad.y, quad.z, quad.w};
      for (int j = 0; j < kQuad; ++j) (DepthAlongRows ? by_line[i][j] : by_line[j][i]) = each[j];
    }
  }
};

__device__ float& at(const hl_view& view, int row, int col) {
  return static_cast<float*>(view.data)[row * view.ld + col];
}

template <bool TransA, bool TransB>
union Tiles {
  using SliceOfA = Slice<kTileRows, !TransA>;
  using SliceOfB = Slice<kTileCols, TransB>;

  struct {
    SliceOfA a;
    SliceOfB b;
  } stages[kStages];
  float sums[kWarps][kTileRows][kTileCols + 2 * kQuad];
};

constexpr int64_t kSharedBytes = sizeof(Tiles<false, true>);  // Both of its slices are padded.

template <int Width, bool TransA, bool TransB>
__global__ void __launch_bounds__(kThreads) small_product_kernel(const SmallProductArgs args) {
  using Shared = Tiles<TransA, TransB>;
  static_assert(sizeof(Shared) <= kSharedBytes);
  extern __shared__ float4 memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int first_row = static_cast<int>(blockIdx.y) * kTileRows;
  const int first_col = static_cast<int>(blockIdx.x) * kTileCols;
  const auto fetch = [&](int slice) {
    if (slice < args.slices) {
      shared.stages[slice % kStages].a.template fetch<Width>(args.a, first_row,
                                                             slice * kSliceDepth);
      shared.stages[slice % kStages].b.template fetch<Width>(args.b, first_col,
                                                             slice * kSliceDepth);
    }
    __pipeline_commit();
  };
  // Shared memory serves a warp twice as fast if each pair of lanes reads one address.
  const int warp = static_cast<int>(threadIdx.x / 32);
  const int row_group = static_cast<int>(threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2);
  const int col_group = static_cast<int>(threadIdx.x / 2 % 8);

  wait_for_previous_kernel();
  for (int slice = 0; slice + 1 < kStages; ++slice) fetch(slice);
  float sums[kQuad][kQuad] = {};
#pragma unroll kStages
  for (int slice = 0; slice < args.slices; ++slice) {
    __pipeline_wait_prior(kStages - 2);
    __syncthreads();
    fetch(slice + kStages - 1);
    const auto& stage = shared.stages[slice % kStages];
#pragma unroll
    for (int depth = 0; depth < kSliceDepth; depth += kWarps * kQuad) {
      float a[kQuad][kQuad];
      float b[kQuad][kQuad];
      stage.a.read(a, row_group, depth + warp * kQuad);
      stage.b.read(b, col_group, depth + warp * kQuad);
      for (int k = 0; k < kQuad; ++k) {
        for (int i = 0; i < kQuad; ++i) {
          for (int j = 0; j < kQuad; ++j) sums[i][j] = fmaf(a[i][k], b[j][k], sums[i][j]);
        }
      }
    }
  }

  __syncthreads();
  for (int i = 0; i < kQuad; ++i) {
    for (int j = 0; j < kQuad; ++j) {
      shared
          .sums[warp][Shared::SliceOfA::line(row_group, i)][Shared::SliceOfB::line(col_group, j)] =
          sums[i][j];
    }
  }
  __syncthreads();
  for (uint32_t place = threadIdx.x; place < kTileRows * kTileCols; place += kThreads) {
    const int row = first_row + static_cast<int>(place / kTileCols);
    const int col = first_col + static_cast<int>(place % kTileCols);
    if (row >= args.c.rows || col >= args.c.cols) return;
    float sum = 0;
    for (const auto& of_warp : shared.sums) sum += of_warp[place / kTileCols][place % kTileCols];
    at(args.c, row, col) = sum;
    if constexpr (TransB) {
      detail::ChosenActivation<BiasForward>{{}, args.then.f}.choose(
          [&](auto& form) { form(at(args.then.y, row, col), sum, at(args.then.bias, 0, col)); });
    }
  }
}

Factor factor_of(const hl_view& view) {
  return {static_cast<const float*>(view.data), static_cast<int>(view.ld),
          static_cast<int>(view.rows), static_cast<int>(view.cols)};
}

bool has_aligned_quads(const hl_view& view) {
  return view.cols % kQuad == 0 &&
         rows_aligned(static_cast<const char*>(view.data), view.ld * int64_t{sizeof(float)},
                      view.rows, sizeof(float4));
}

template <int Width>
auto kernel_for(const detail::ProductForm& form) {
  if (form.trans_b != 0) return small_product_kernel<Width, false, true>;
  return form.trans_a != 0 ? small_product_kernel<Width, true, false>
                           : small_product_kernel<Width, false, false>;
}

}  // namespace

bool run_if_small(const detail::ProductLayout& product, const Activated* then) {
  const int64_t down = detail::ceil_div(product.m(), kTileRows);
  const int64_t across = detail::ceil_div(product.n(), kTileCols);
  const int64_t slices = detail::ceil_div(product.k(), kSliceDepth);
  if (product.a.dtype != HL_F32 || down == 0 || across == 0) return false;
  const DeviceFacts device = device_facts(product.function);
  const int64_t turns = detail::ceil_div(down * across, device.multiprocessors);
  if (turns * (slices + 1) > tuning::most_small_product_steps(product.m() == 1)) return false;

  SmallProductArgs args{factor_of(product.a), factor_of(product.b), product.c,
                        static_cast<int>(slices), then != nullptr ? *then : Activated{}};
  const bool aligned = has_aligned_quads(product.a) && has_aligned_quads(product.b);
  const auto kernel = aligned ? kernel_for<kQuad>(product) : kernel_for<1>(product);
  // Blocks that start while the previous kernel ends would crowd onto the first multiprocessors
  // to be free. This much shared memory leaves room on each for its share alone.
  const int64_t shared_bytes =
      std::max(kSharedBytes, device.shared_bytes_per_block / (turns + 1) + 1);
  launch(product.function, kernel, {narrow(across), narrow(down), kThreads, narrow(shared_bytes)},
         args);
  return true;
}

}  // namespace hl::gpu
