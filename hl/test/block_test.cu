// Block-diagonal matrices, against dense arithmetic on whole numbers.

#include "hl/test/index_support.h"

#ifdef __CUDACC__
#include "hl/harness/cuda_handles.h"
#endif

namespace hl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

HL_TEST_ON_EACH_DEVICE(Blocks);

// Each block has a layout of its own, and some are empty.
template <class T>
struct RandomBlocks {
  RandomBlocks(harness::Device& device, Random& random, int count, int longest) {
    const auto side = [&] {
      return random.one_in(8) ? 0 : (random.one_in(2) ? 4 : 1) * random.size(longest);
    };
    for (int k = 0; k < count; ++k) {
      const int height = side();
      const int width = side();
      views.push_back(
          c(blocks.emplace_back(whole_numbers<T>(device, random.layout(height, width), random))));
      first_rows.push_back(rows());
      first_cols.push_back(cols());
      block_of_row.insert(block_of_row.end(), height, k);
      block_of_col.insert(block_of_col.end(), width, k);
    }
  }

  int count() const { return static_cast<int>(views.size()); }
  int rows() const { return static_cast<int>(block_of_row.size()); }
  int cols() const { return static_cast<int>(block_of_col.size()); }

  double operator()(int i, int j) const {
    const int k = block_of_row[i];
    return k == block_of_col[j] ? blocks[k](i - first_rows[k], j - first_cols[k]) : 0;
  }

  // Whether each block holds wanted(row, column, old value).
  template <class Wanted>
  testing::AssertionResult are(Wanted wanted) {
    for (int k = 0; k < count(); ++k) {
      const TestMatrix<T> old = blocks[k];
      testing::AssertionResult verdict = blocks[k].is(
          [&](int i, int j) { return wanted(first_rows[k] + i, first_cols[k] + j, old(i, j)); });
      if (!verdict) return verdict << ", block " << k;
    }
    return testing::AssertionSuccess();
  }

  std::vector<TestMatrix<T>> blocks;
  std::vector<hl_view> views;
  std::vector<int> first_rows, first_cols, block_of_row, block_of_col;
};

// A matrix that is rows x cols as a product uses it.
template <class T>
struct Factor {
  Factor(harness::Device& device, Random& random, int transposed, int rows, int cols)
      : transposed(transposed != 0),
        matrix(whole_numbers<T>(
            device, transposed != 0 ? random.layout(cols, rows) : random.layout(rows, cols),
            random)) {}

  double operator()(int i, int j) const { return transposed ? matrix(j, i) : matrix(i, j); }

  bool transposed;
  TestMatrix<T> matrix;
};

template <class T>
void check_blocks(harness::Device& device, Random& random, int count, int longest) {
  hl_context* ctx = device.context().context();
  RandomBlocks<T> b(device, random, count, longest);
  const int trans_a = random.between(0, 1);
  const int trans_b = random.between(0, 1);
  const int side = random.one_in(10) ? 0 : random.size(40);
  const int beta = random.one_in(2) ? 0 : -3;
  const auto product = [](int depth, const auto& left, const auto& right, int i, int j) {
    double sum = 0;
    for (int k = 0; k < depth; ++k) sum += left(i, k) * right(k, j);
    return 2 * sum;
  };

  TestMatrix<T> dense(device, random.layout(b.rows(), b.cols()));
  HL_ASSERT_OK(hl_blocks_to_dense(ctx, c(dense), b.views.data(), count));
  ASSERT_TRUE(dense.is(std::cref(b)));

  const int depth = trans_b != 0 ? b.cols() : b.rows();
  const Factor<T> a(device, random, trans_a, side, depth);
  TestMatrix<T> out(device, random.layout(side, trans_b != 0 ? b.rows() : b.cols()),
                    [&](int i, int j) { return beta != 0 ? old_value(i, j) : kNan; });
  HL_ASSERT_OK(hl_gemm_by_blocks(ctx, c(out), c(a.matrix), b.views.data(), count, trans_a, trans_b,
                                 2, beta));
  const auto as_used = [&](int i, int j) { return trans_b != 0 ? b(j, i) : b(i, j); };
  ASSERT_TRUE(out.is(
      [&](int i, int j) { return product(depth, a, as_used, i, j) + beta * old_value(i, j); }));

  const Factor<T> left(device, random, trans_a, b.rows(), side);
  const Factor<T> right(device, random, trans_b, side, b.cols());
  HL_ASSERT_OK(hl_gemm_to_blocks(ctx, b.views.data(), count, c(left.matrix), c(right.matrix),
                                 trans_a, trans_b, 2, beta));
  ASSERT_TRUE(b.are(
      [&](int i, int j, double old) { return product(side, left, right, i, j) + beta * old; }));

  const auto full = whole_numbers<T>(device, random.layout(b.rows(), b.cols()), random);
  HL_ASSERT_OK(hl_blocks_from_dense(ctx, b.views.data(), count, c(full)));
  ASSERT_TRUE(b.are([&](int i, int j, double /*old*/) { return full(i, j); }));
}

TEST_P(Blocks, MatchDenseArithmetic) {
  Random random(1);
  for (int trial = 0; trial < 40 && !HasFailure(); ++trial) {
    const int count = trial == 39 ? 500 : trial / 3;
    check_blocks<float>(device(), random, count, count < 500 ? 30 : 2);
    check_blocks<double>(device(), random, count, count < 500 ? 30 : 2);
  }
}

BlockMatrix<float> three_blocks(const Device& device) {
  BlockMatrix<float> matrix({{1, 2}, {2, 1}, {1, 1}}, device);
  matrix.values().copy_from_host({1, 2, 3, 4, 5});
  return matrix;
}

TEST_P(Blocks, TheClass) {
  const Device device(name());
  BlockMatrix<float> b = three_blocks(device);
  EXPECT_EQ(b.block_count(), 3);
  const Block<float> second = b.block(1);
  EXPECT_THAT(
      (std::vector{second.row_offset, second.col_offset, second.data.rows(), second.data.cols()}),
      ElementsAre(1, 2, 2, 1));
  Matrix<float> dense(b.rows(), b.cols(), device);
  copy(dense, b);
  EXPECT_THAT(dense.to_host(), ElementsAre(1, 2, 0, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 5));

  const Vector<float> x({1, 10, 100, 1000}, device);
  Vector<float> y(4, device);
  gemm(y, x, b);
  EXPECT_THAT(y.to_host(), ElementsAre(1, 2, 430, 5000));
  gemm(y, x, b, false, true);
  EXPECT_THAT(y.to_host(), ElementsAre(21, 300, 400, 5000));

  const BlockMatrix<float> before = b;
  gemm(b, x, x, true);
  EXPECT_THAT(b.values().to_host(), ElementsAre(1, 10, 1000, 10000, 1000000));
  EXPECT_THAT(before.block(1).data.to_host(), ElementsAre(3, 4));
  copy(b, dense);
  EXPECT_EQ(b.values().to_host(), before.values().to_host());

  EXPECT_THAT(error_of([&] { b.block(3); }), HasSubstr("block 3 is outside the 3"));
  EXPECT_THAT(error_of([&] { return BlockMatrix<float>({{1, 1}, {2, -1}}, device); }),
              HasSubstr("block 1 is 2 x -1"));
  EXPECT_THAT(error_of([&] { return BlockMatrix<float>({{INT32_MAX, 0}, {1, 0}}, device); }),
              HasSubstr("block 1 ends past"));
}

TEST_P(Blocks, ARecordingKeepsTheList) {
  const Device device(name());
  BlockMatrix<float> b = three_blocks(device);
  Vector<float> x({1, 1, 1, 1}, device);
  Vector<float> y(4, device);
  Matrix<float> dense(4, 4, device);
  const Recording recording(device, [&] {
    gemm(y, x, b);
    copy(dense, b);
    dense += 1;
    copy(b, dense);
    gemm(b, x, x, true, false, 1, 1);
  });
  recording.replay();
  EXPECT_THAT(y.to_host(), ElementsAre(3, 4, 11, 7));
  EXPECT_THAT(b.values().to_host(), ElementsAre(5, 6, 7, 8, 9));
}

TEST_P(Blocks, MayLieSideBySideInOneMatrix) {
  const TestMatrix<float> dense(device(), {4, 4}, [](int i, int j) { return 4 * i + j; });
  TestMatrix<float> bands(device(), {2, 4});
  hl_view blocks[] = {detail::block_of(c(bands), 0, 2, 2, 2),
                      detail::block_of(c(bands), 0, 0, 2, 2)};
  HL_ASSERT_OK(hl_blocks_from_dense(ctx(), blocks, 2, c(dense)));
  EXPECT_TRUE(
      bands.is([&](int i, int j) { return j < 2 ? dense(i + 2, j + 2) : dense(i, j - 2); }));
  blocks[0] = detail::block_of(c(bands), 0, 1, 2, 2);
  EXPECT_TRUE(refused(hl_blocks_from_dense(ctx(), blocks, 2, c(dense)), "overlaps blocks[0]"));
}

TEST_P(Blocks, BadCallsAreNamedAndWriteNothing) {
  TestMatrix<float> out(device(), {2, 2}, [](int, int) { return 7; });
  const TestMatrix<float> a(device(), {2, 2});
  TestMatrix<float> values = row_of<float>(device(), {7, 7});
  const hl_view first = detail::block_of(c(values), 0, 0, 1, 1);
  const hl_view second = detail::block_of(c(values), 0, 1, 1, 1);
  const auto by = [&](hl_view block, int trans_b = 0) {
    const hl_view blocks[] = {first, block};
    return hl_gemm_by_blocks(ctx(), c(out), c(a), blocks, 2, 0, trans_b, 1, 0);
  };
  EXPECT_TRUE(refused(by({nullptr, 1, 1, 1, HL_F32}), "hl_gemm_by_blocks: blocks[1] is null"));
  EXPECT_TRUE(refused(by({second.data, -1, 1, 1, HL_F32}), "blocks[1].rows is -1"));
  EXPECT_TRUE(refused(by({second.data, 1, 1, 1, HL_F16}), "blocks[1] is float16"));
  EXPECT_TRUE(refused(by(c(values)), "c is 2 x 2, which does not match 2 x 3"));
  EXPECT_TRUE(refused(by(c(values), 1), "a is 2 x 2, which does not match 2 x 3"));
  EXPECT_TRUE(refused(by(detail::block_of(c(out), 1, 1, 1, 1)), "overlaps blocks[1]"));
  EXPECT_TRUE(refused(by(second, 2), "trans_b is 2"));
  const hl_view twice[] = {first, first};
  EXPECT_TRUE(
      refused(hl_gemm_to_blocks(ctx(), twice, 2, c(a), c(a), 0, 0, 1, 0), "overlaps blocks[1]"));
  EXPECT_TRUE(refused(hl_blocks_from_dense(ctx(), twice, 1, c(a)), "does not match 1 x 1"));
  EXPECT_TRUE(refused(hl_blocks_to_dense(ctx(), c(out), nullptr, 2), "blocks is null"));
  EXPECT_TRUE(refused(hl_blocks_to_dense(ctx(), c(out), twice, -1), "count is -1"));
  EXPECT_TRUE(refused(hl_blocks_to_dense(ctx(), {nullptr, 0, 0, 0, HL_BF16}, nullptr, 0),
                      "needs float32 or float64", HL_ERROR_UNSUPPORTED));
  EXPECT_TRUE(out.is_all(7));
  EXPECT_TRUE(values.is_all(7));
}

#ifdef __CUDACC__
class GpuBlocks : public OnGpuOnly {};

TEST_F(GpuBlocks, TheCallersGraphOutlivesLaterProducts) {
  const Device& on = device().context();
  const BlockMatrix<float> b = three_blocks(on);
  const Vector<float> x({1, 10, 100, 1000}, on);
  Vector<float> y(4, on);
  const gpu::StreamScope scope(on.stream());
  const harness::OwnedGraph graph = harness::capture([&] { gemm(y, x, b); });
  const BlockMatrix<float> other(std::vector<BlockSize>(4, {1, 1}), on);
  for (int i = 0; i < 100; ++i) gemm(y, x, other);
  ASSERT_EQ(cudaGraphLaunch(graph.get(), on.stream()), cudaSuccess);
  EXPECT_THAT(y.to_host(), ElementsAre(1, 2, 430, 5000));
}
#endif

}  // namespace
}  // namespace hl::test
