// What libhl does before and after the kernel that reduces each row and then maps it.

#include "hl/cuda/alignment.h"
#include "hl/cuda/row_map.cuh"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::RowMapLayout;
using detail::RowUse;

// The operands' partial sums lie one after another.
struct PartialSums {
  const char* partials;
  int64_t row_bytes;
  uint32_t rows;
  uint32_t cols;
  uint32_t tile_cols;
  void* outputs[detail::kMaxOperands];
  bool narrowed[detail::kMaxOperands];
};

// One launch serves all the operands, where the column engine would take one for each.
template <class T>
__global__ void __launch_bounds__(kMostThreads)
    partial_sums_kernel(const __grid_constant__ PartialSums args) {
  using Sum = compute_t<T>;
  __shared__ Sum sums[kMostThreads];
  const uint32_t col = blockIdx.x * args.tile_cols + threadIdx.x % args.tile_cols;
  const char* partials = args.partials + blockIdx.y * (args.rows * args.row_bytes);
  wait_for_previous_kernel();
  Sum sum = 0;
#pragma unroll 8
  for (uint32_t row = threadIdx.x / args.tile_cols; row < args.rows && col < args.cols;
       row += blockDim.x / args.tile_cols) {
    sum += reinterpret_cast<const Sum*>(partials + row * args.row_bytes)[col];
  }
  for (uint32_t half = blockDim.x / 2; half >= args.tile_cols; half /= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < half) sum += sums[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x >= args.tile_cols || col >= args.cols) return;
  if (args.narrowed[blockIdx.y]) {
    static_cast<T*>(args.outputs[blockIdx.y])[col] = sum;
  } else {
    static_cast<Sum*>(args.outputs[blockIdx.y])[col] = sum;
  }
}

}  // namespace

Workspace lend_workspace(const RowMapLayout& layout, RowMapPlan& plan, RowMapOperand* operands) {
  const int64_t partial_bytes = plan.partial_rows * plan.partial_row_bytes;
  const int sums = layout.how_many(RowUse::column_sums);
  if (sums == 0 && layout.how_many(RowUse::labels) == 0 && plan.grid.together != Together::grid) {
    return {};
  }
  Workspace space = workspace(layout.function, sums * partial_bytes);
  plan.shape.partials = space.partials;
  plan.shape.tickets = space.tickets;
  plan.shape.fault = space.fault;
  const char* relay = space.relay;
  for (int i = 0; i < layout.count; ++i) {
    if (layout.uses[i] == RowUse::column_sums) {
      operands[i].data = std::exchange(relay, relay + partial_bytes);
    } else if (layout.uses[i] == RowUse::labels) {
      plan.shape.label_fault = value_fault_code(layout.function, label_problem(layout.operands[i]));
    }
  }
  return space;
}

void add_partial_sums(const RowMapLayout& layout, const RowMapPlan& plan,
                      const RowMapOperand* operands) {
  PartialSums args;
  uint32_t sums = 0;
  for (int i = 0; i < layout.count; ++i) {
    if (layout.uses[i] != RowUse::column_sums) continue;
    if (sums == 0) args.partials = operands[i].data;
    args.outputs[sums] = layout.operands[i].data;
    args.narrowed[sums++] = layout.operands[i].element_size != layout.compute_size();
  }
  if (sums == 0) return;
  uint32_t row_lanes = 1;
  while (row_lanes * tuning::kPartialSumsAThread < plan.partial_rows &&
         row_lanes * tuning::kLeastPartialSumCols < kMostThreads) {
    row_lanes *= 2;
  }
  args.row_bytes = plan.partial_row_bytes;
  args.rows = narrow(plan.partial_rows);
  args.cols = narrow(layout.cols);
  args.tile_cols = std::max<uint32_t>(kBlockThreads / row_lanes, tuning::kLeastPartialSumCols);
  const Grid grid{narrow(ceil_div(layout.cols, args.tile_cols)), sums, row_lanes * args.tile_cols};
  detail::with_floating_type(layout.dtype, [&](auto element) {
    launch(layout.function, partial_sums_kernel<decltype(element)>, grid, args);
  });
}

void zero_outputs(Engine /*device*/, const RowMapLayout& layout) {
  for (int i = 0; i < layout.count; ++i) {
    const detail::ApplyOperand& operand = layout.operands[i];
    const int64_t size = operand.element_size;
    if (layout.uses[i] == RowUse::column_sums && layout.cols > 0) {
      check(layout.function,
            cudaMemsetAsync(operand.data, 0, layout.cols * size, explicit_stream()));
    } else if (layout.uses[i] == RowUse::row_output && layout.rows > 0) {
      check(layout.function,
            cudaMemset2DAsync(operand.data, std::max<int64_t>(operand.row_step, 1) * size, 0, size,
                              layout.rows, explicit_stream()));
    }
  }
}

}  // namespace hl::gpu
