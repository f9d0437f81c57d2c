// The GPU planners, for devices that need not be present.

#include "hl/cuda/plan.h"

#include <array>
#include <climits>

#include "hl/cuda/row_map_plan.h"
#include "hl/cuda/tuning.h"
#include "hl/runtime/gpu_workspace.h"
#include "hl/test/support.h"

namespace hl::test {
namespace {

using gpu::Tiling;

constexpr gpu::DeviceFacts kDevices[] = {{132, 2048, 232448}, {40, 1024, 65536}, {1, 1536, 101376}};

// Planners never follow a pointer.
char* address(intptr_t value) {
  return reinterpret_cast<char*>(value);  // NOLINT(performance-no-int-to-ptr)
}

detail::ApplyLayout copy_layout(int64_t rows, int64_t cols, int64_t out_ld, int64_t in_ld,
                                int in_shift = 0) {
  return {"test",
          rows,
          cols,
          2,
          0,
          false,
          {{address(1 << 20), out_ld, 1, 4, detail::Role::output, false, "A"},
           {address((intptr_t{1} << 50) + 4 * in_shift), in_ld, 1, 4, detail::Role::input, false,
            "B"}}};
}

Tiling tiling_of(const detail::ApplyLayout& layout) {
  gpu::ApplySource sources[2];
  return plan_apply(layout, next_piece(layout, {}), 4, kDevices[0], sources).tiling;
}

detail::ReduceLayout reduce_layout(Layout layout, int element_size) {
  const detail::ReduceInput input{address((1 << 20) + layout.before * element_size), layout.ld()};
  return {"test", layout.rows, layout.cols, 1, element_size, {input}, address(16), 1, element_size};
}

TEST(Plan, DivisorIsExact) {
  Random random(1);
  for (int trial = 0; trial < 100000; ++trial) {
    const uint32_t value = random.size(1 << 30);
    const uint32_t any = random.one_in(9) ? INT_MAX : random.between(0, INT_MAX);
    for (const uint32_t n : {any, any / value * value, std::max(any / value * value, 1U) - 1}) {
      ASSERT_EQ(gpu::Divisor::of(value).divide(n), n / value) << n << " / " << value;
    }
  }
}

TEST(Plan, TilingFollowsAlignmentAndPadding) {
  EXPECT_EQ(tiling_of(copy_layout(9, 32, 40, 36)), Tiling::aligned);
  EXPECT_EQ(tiling_of(copy_layout(9, 32, 32, 32, 1)), Tiling::flat);
  EXPECT_EQ(tiling_of(copy_layout(9, 33, 33, 40)), Tiling::flat);
  EXPECT_EQ(tiling_of(copy_layout(9, 33, 40, 33)), Tiling::by_row);
  EXPECT_EQ(tiling_of(copy_layout(3, 4, 4, 1 << 30)), Tiling::by_row);
}

TEST(Plan, PiecesCoverTheMatrixInOrder) {
  for (const auto& [rows, cols] : {std::pair<int64_t, int64_t>{1, 1},
                                   {1, int64_t{5} << 30},
                                   {3, INT_MAX},
                                   {70001, 61357},
                                   {INT_MAX, 3},
                                   {2, 1 << 30}}) {
    const detail::ApplyLayout layout = copy_layout(rows, cols, cols, cols + 1);
    int64_t done = 0;
    for (gpu::Piece piece = next_piece(layout, {}); piece.rows > 0;
         piece = next_piece(layout, piece)) {
      ASSERT_EQ(piece.row * cols + piece.col, done);
      ASSERT_TRUE(piece.rows == 1 || piece.cols == cols);
      ASSERT_LE(piece.rows * piece.cols, detail::kMaxLaunchElements);
      done += piece.rows * piece.cols;
    }
    EXPECT_EQ(done, rows * cols);
  }
}

void expect_launchable(const gpu::Grid& grid, const gpu::ReduceArgs& args, int64_t length,
                       int64_t part_bytes) {
  EXPECT_GE(grid.blocks, 1);
  EXPECT_LE(grid.blocks, INT_MAX);
  EXPECT_LE(grid.parts, 65535);
  EXPECT_GE(int64_t{grid.parts} * args.part_length, length);
  EXPECT_LT(int64_t{grid.parts - 1} * args.part_length, length);
  if (grid.parts > 1) {
    EXPECT_LE(grid.blocks, gpu::kMaxTickets);
    EXPECT_LE(grid.parts * part_bytes, gpu::kPartialsBytes);
  }
}

TEST(Plan, ReductionsFitTheGridAndTheWorkspace) {
  Random random(2);
  for (int trial = 0; trial < 20000 && !HasFailure(); ++trial) {
    const Layout layout = random.layout(random.size(INT_MAX - 9), random.size(INT_MAX - 9));
    if (int64_t{layout.rows} * layout.cols > int64_t{1} << 38) continue;
    SCOPED_TRACE(testing::Message() << layout);
    const int size = 2 << random.between(0, 2);
    const gpu::ReduceTraits traits{16 / size, 4 << random.between(0, 2)};
    const gpu::DeviceFacts& device = kDevices[trial % 3];
    const gpu::RowPlan by_row = plan_row_reduce(reduce_layout(layout, size), traits, device);
    expect_launchable(by_row.grid, by_row.args, layout.cols,
                      int64_t{layout.rows} * traits.state_bytes);
    const gpu::ColumnPlan by_column =
        plan_column_reduce(reduce_layout(layout, size), traits, device);
    expect_launchable(by_column.grid, by_column.args, by_column.args.rows,
                      int64_t{layout.cols} * traits.state_bytes);
    EXPECT_LE(by_column.args.row_lanes * by_column.args.tile_packs.value, gpu::kBlockThreads);
    EXPECT_GE(int64_t{by_column.grid.blocks} * by_column.args.tile_packs.value * traits.width,
              by_column.args.cols);
  }
}

TEST(Plan, RowMapsFitTheDevice) {
  using detail::RowUse;
  Random random(3);
  for (int trial = 0; trial < 30000 && !HasFailure(); ++trial) {
    const Layout shape{random.size(INT_MAX - 9), random.size(INT_MAX - 9)};
    if (int64_t{shape.rows} * shape.cols > int64_t{1} << 38) continue;
    const hl_dtype dtype = std::array{HL_F16, HL_F32, HL_F64}[random.between(0, 2)];
    const int size = detail::size_of(dtype);
    const int count =
        random.one_in(4) ? random.between(2, detail::kMaxOperands) : random.between(2, 5);
    const int outputs = random.between(1, count - 1);
    std::vector<RowUse> uses;
    std::vector<detail::Argument> arguments;
    for (int i = 0; i < count; ++i) {
      const bool one_row = i > 0 && random.one_in(2);
      uses.push_back(i >= outputs ? RowUse::input
                                  : (one_row ? RowUse::column_sums : RowUse::output));
      const Layout layout = random.layout(one_row ? 1 : shape.rows, shape.cols);
      const auto address = (intptr_t{i + 1} << 44) + intptr_t{layout.before} * size;
      arguments.push_back({detail::bit_cast<void*>(address), layout.rows, layout.cols, layout.ld(),
                           size, size, false, detail::kViewNames});
    }
    const detail::RowMapLayout layout =
        lay_out_row_map("test", {dtype, count, random.between(outputs + 1, count), uses.data()},
                        arguments.data(), 0);
    const gpu::DeviceFacts& device = kDevices[trial % 3];
    const gpu::RowMapTraits traits{random.one_in(4) ? 136 : 12, random.one_in(2)};
    const gpu::RowSplit split = split_rows(layout, traits, device);
    gpu::RowMapOperand operands[detail::kMaxOperands];
    const gpu::RowMapPlan plan = plan_row_map(layout, split, traits, device, operands);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << shape);
    const int64_t parts = split.kernel == gpu::RowMapKernel::spans ? plan.grid.blocks : 1;
    EXPECT_LE(plan.grid.shared_bytes, device.shared_bytes_per_block);
    EXPECT_LE(plan.grid.parts, gpu::kMaxGridParts);
    EXPECT_LE((split.slots - 1) * plan.shape.tile_rows, shape.rows - 1);
    EXPECT_GE(parts * plan.shape.chunks * plan.shape.piece_cols, shape.cols);
    EXPECT_EQ(parts == 1, plan.grid.together == gpu::Together::block);
    if (plan.grid.together == gpu::Together::cluster) {
      EXPECT_TRUE(traits.has_clusters && parts <= gpu::kMostClusterBlocks);
    } else if (plan.grid.together == gpu::Together::grid) {
      const int64_t blocks = detail::ceil_div(parts * split.slots, device.multiprocessors);
      EXPECT_LE(blocks * (plan.grid.shared_bytes + 1024), device.shared_bytes_per_block + 1024);
      EXPECT_LE(blocks * split.threads,
                gpu::span_threads(layout.how_many(RowUse::column_sums) > 0));
      EXPECT_LE(2 * parts * plan.shape.slot_rows * traits.summary_bytes, gpu::kPartialsBytes);
    }
  }
}

TEST(Plan, SafeWindowsStayInsideTheOperand) {
  for (int before = 0; before < 8; ++before) {
    for (int cols = 1; cols < 40; ++cols) {
      const detail::ReduceLayout layout = reduce_layout({1, cols, 0, before}, 2);
      const gpu::ReduceSource source = plan_row_reduce(layout, {8, 4}, kDevices[0]).args.sources[0];
      const auto begin = reinterpret_cast<uintptr_t>(source.data);
      const uintptr_t end = begin + 2 * cols;
      for (uintptr_t at = std::max(begin, source.first_safe); at < end && at <= source.last_safe;
           at += 2) {
        ASSERT_GE(at / 16 * 16, begin);
        ASSERT_LE((std::min(at + 16, end) + 15) / 16 * 16, end);
      }
    }
  }
}

TEST(Plan, BiasGradientCoversTheMatrixWithinTheWorkspace) {
  Random random(11);
  for (int trial = 0; trial < 3000; ++trial) {
    const Layout shape = random.shape(INT_MAX / 2);
    const int size = 2 << random.between(0, 2);
    const int64_t ld = shape.cols + (random.one_in(2) ? 0 : random.between(1, 8));
    const auto at = [&](int slot, int64_t rows) {
      return detail::Argument{address(intptr_t{slot} << 44),
                              rows,
                              shape.cols,
                              ld,
                              size,
                              size,
                              false,
                              detail::kViewNames};
    };
    const detail::Argument arguments[] = {at(1, shape.rows), at(2, 1), at(3, shape.rows),
                                          at(4, shape.rows), at(5, 1)};
    const int state_bytes = std::max(size, 4);
    const gpu::BiasPlan plan = plan_bias_backward(lay_out_bias_backward("test", arguments),
                                                  {16 / size, state_bytes}, kDevices[trial % 3]);
    const gpu::BiasArgs& args = plan.args;
    const int64_t cols =
        int64_t{plan.grid.blocks} * args.tile_packs.value * (plan.by_packs ? 16 / size : 1);
    ASSERT_GE(cols, args.cols) << shape;
    ASSERT_GE(int64_t{plan.grid.parts} * args.part_length * args.fold, shape.rows) << shape;
    ASSERT_LE(args.tile_packs.value * args.row_lanes, gpu::kBlockThreads) << shape;
    ASSERT_TRUE(plan.by_packs ? args.dx_row_step % 16 == 0 : args.fold == 1) << shape;
    if (plan.grid.parts == 1) continue;
    ASSERT_LE(plan.grid.parts * cols / args.fold * state_bytes, gpu::kPartialsBytes) << shape;
    ASSERT_LE(plan.grid.blocks, gpu::kMaxTickets) << shape;
  }
}

}  // namespace
}  // namespace hl::test
