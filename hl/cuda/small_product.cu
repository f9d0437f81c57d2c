// A block computes one small tile of the product, so that even a small product fills the device.
// Its warps share out the depth, and their sums are added in a fixed order.

#include "hl/cuda/small_product.h"

#include <cuda_pipeline_primitives.h>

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
  int64_t ld;
  int rows;
  int cols;
  int aligned_cols;  // 0 unless every row starts at a multiple of 16 bytes.
};

struct SmallProductArgs {
  Factor a;
  Factor b;
  hl_view c;
  int slices;
  Activated then;
};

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
  __device__ void fetch(const Factor& factor, int first_line, int first_depth) {
#pragma unroll
    for (int first = 0; first < kRows * kCols; first += kThreads * kQuad) {
      const uint32_t at = first + threadIdx.x * kQuad;
      const int row = (DepthAlongRows ? first_line : first_depth) + at / kCols;
      const int col = (DepthAlongRows ? first_depth : first_line) + at % kCols;
      const float* from = factor.data + row * factor.ld + col;
      float* to = &values[at / kCols][at % kCols];
      if (row < factor.rows && col + kQuad <= factor.aligned_cols) {
        __pipeline_memcpy_async(to, from, sizeof(float4));
        continue;
      }
      for (int i = 0; i < kQuad; ++i) {
        if (row < factor.rows && col + i < factor.cols) {
          __pipeline_memcpy_async(to + i, from + i, sizeof(float));
        } else {
          to[i] = 0;
        }
      }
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
__global__ void __launch_bounds__(kThreads) small_product_kernel(const SmallProductArgs args) {
  using SliceOfA = Slice<kTileRows, !TransA>;
  using SliceOfB = Slice<kTileCols, TransB>;
  __shared__ union {
    struct {
      SliceOfA a;
      SliceOfB b;
    } stages[kStages];
    float sums[kWarps][kTileRows][kTileCols + 2 * kQuad];
  } shared;

  const int first_row = static_cast<int>(blockIdx.y) * kTileRows;
  const int first_col = static_cast<int>(blockIdx.x) * kTileCols;
  const auto fetch = [&](int slice) {
    if (slice < args.slices) {
      shared.stages[slice % kStages].a.fetch(args.a, first_row, slice * kSliceDepth);
      shared.stages[slice % kStages].b.fetch(args.b, first_col, slice * kSliceDepth);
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
      shared.sums[warp][SliceOfA::line(row_group, i)][SliceOfB::line(col_group, j)] = sums[i][j];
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
  const bool aligned = rows_aligned(static_cast<const char*>(view.data),
                                    view.ld * int64_t{sizeof(float)}, view.rows, sizeof(float4));
  const auto cols = static_cast<int>(view.cols);
  return {static_cast<const float*>(view.data), view.ld, static_cast<int>(view.rows), cols,
          aligned ? cols : 0};
}

}  // namespace

bool run_if_small(const detail::ProductLayout& product, const Activated* then) {
  const int64_t down = detail::ceil_div(product.m(), kTileRows);
  const int64_t across = detail::ceil_div(product.n(), kTileCols);
  const int64_t slices = detail::ceil_div(product.k(), kSliceDepth);
  if (product.a.dtype != HL_F32 || down == 0 || across == 0) return false;
  const int64_t turns =
      detail::ceil_div(down * across, device_facts(product.function).multiprocessors);
  if (turns * (slices + 1) > (getenv("HL_LIMIT") ? atoi(getenv("HL_LIMIT")) : 32)) return false;

  SmallProductArgs args{factor_of(product.a), factor_of(product.b), product.c,
                        static_cast<int>(slices), then != nullptr ? *then : Activated{}};
  const auto kernel = product.trans_b != 0   ? small_product_kernel<false, true>
                      : product.trans_a != 0 ? small_product_kernel<true, false>
                                             : small_product_kernel<false, false>;
  launch(product.function, kernel, {narrow(across), narrow(down), kThreads}, args);
  return true;
}

}  // namespace hl::gpu
