// Offsets and counts past 2^31. They need up to 17 GB, so most run only under HL_TEST_HUGE=1.

#include <climits>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Huge);

template <class T>
T element_at(harness::Device& device, const T* address) {
  T value{};
  device.transfer(&value, address, sizeof(T));
  return value;
}

// The CPU touches only a few pages of this.
TEST_P(Huge, Stride) {
  if (on_gpu() && !requested("HL_TEST_HUGE")) GTEST_SKIP() << "set HL_TEST_HUGE=1";
  constexpr int kLd = 1 << 30;
  const harness::Buffer<half> memory(device(), int64_t{2} * kLd + 4);
  const TestMatrix<half> values(device(), {3, 4}, [](int i, int j) { return 4 * i + j; });
  TestMatrix<half> by_row(device(), {3, 1});
  TestMatrix<half> by_column(device(), {1, 4});
  with_templates([&](auto on) {
    on.binary(binary::copy{}, memory.data(), values.data(), 3, 4, kLd, 4);
    on.rows(aggregate::sum{}, map::identity{}, saver::assign{}, 3, 4, by_row.data(), 1,
            memory.data(), kLd);
    on.columns(aggregate::sum{}, map::identity{}, saver::assign{}, 3, 4, by_column.data(),
               memory.data(), kLd);
  });
  EXPECT_EQ(element_at(device(), memory.data() + int64_t{2} * kLd + 3), 11.0F);
  EXPECT_TRUE(by_row.is([](int i, int) { return 16 * i + 6; }));
  EXPECT_TRUE(by_column.is_row({12, 15, 18, 21}));
}

TEST_P(Huge, MappedRows) {
  if (!requested("HL_TEST_HUGE")) GTEST_SKIP() << "set HL_TEST_HUGE=1";
  // Over 2^32 elements, in the most rows and in the longest.
  for (const auto& [rows, cols] : {std::pair(INT_MAX, 3), {65537, 65537}, {3, INT_MAX}}) {
    const harness::Buffer<bfloat16> memory(device(), int64_t{rows} * cols);
    const hl_view x = c_view(memory.view(rows, cols));
    HL_ASSERT_OK(hl_fill(ctx(), x, 0));
    HL_ASSERT_OK(hl_fill(ctx(), detail::block_of(x, rows - 1, cols - 1, 1, 1), 200));
    HL_ASSERT_OK(hl_softmax(ctx(), x, x));
    const bfloat16* end = memory.data() + int64_t{rows} * cols;
    EXPECT_EQ(element_at(device(), end - 1), 1.0F);
    EXPECT_EQ(element_at(device(), end - 2), 0.0F);
    EXPECT_EQ(element_at(device(), end - cols - 1), bfloat16(1.0F / static_cast<float>(cols)));
  }
}

TEST_P(Huge, ColumnPlusRow) {
  if (!requested("HL_TEST_HUGE")) GTEST_SKIP() << "set HL_TEST_HUGE=1";
  constexpr int kRows = 65536;
  constexpr int kCols = 32769;
  const harness::Buffer<int> out(device(), int64_t{kRows} * kCols);
  const TestMatrix<int> column(device(), {kRows, 1}, [](int i, int) { return i; });
  const TestMatrix<int> row(device(), {1, kCols}, [](int, int j) { return 2 * j; });
  hl::apply(ternary::add{}, out.view(kRows, kCols), column.view(), row.view());
  TestMatrix<double> by_row(device(), {kRows, 1});
  TestMatrix<double> by_column(device(), {1, kCols});
  reduce_rows(aggregate::mean{}, map::identity{}, saver::assign{}, by_row.view(),
              out.view(kRows, kCols));
  reduce_columns(aggregate::mean{}, map::identity{}, saver::assign{}, by_column.view(),
                 out.view(kRows, kCols));
  EXPECT_TRUE(by_row.is([](int i, int) { return i + kCols - 1; }));
  EXPECT_TRUE(by_column.is([](int, int j) { return 2 * j + (kRows - 1) / 2.0; }));
}

TEST_P(Huge, BiasGradient) {
  if (!requested("HL_TEST_HUGE")) GTEST_SKIP() << "set HL_TEST_HUGE=1";
  const Device& context = device().context();
  for (const Layout shape : {Layout{70001, 61357}, {70001, 61360}, {1 << 30, 3}}) {
    Matrix<bfloat16> x(shape.rows, shape.cols, context);
    Vector<float> dbias(shape.cols, context);
    fill(x, 1);
    bias_activate_backward(x, dbias, x, x, Vector<bfloat16>(shape.cols, context),
                           activation::square{});
    EXPECT_EQ(all_min(x), 2);
    EXPECT_THAT(dbias.to_host(), testing::Each(2.0 * shape.rows));
  }
  context.trim();
}

struct CountOnes {
  HL_HOST_DEVICE int operator()(float x) const { return x == 1 ? 1 : 0; }
};

TEST_P(Huge, EveryElementIsWrittenAndRead) {
  if (!requested("HL_TEST_HUGE")) GTEST_SKIP() << "set HL_TEST_HUGE=1";
  for (const Layout shape :
       {Layout{1, INT_MAX - 1}, {INT_MAX, 1}, {3, INT_MAX - 2}, {70001, 61357}}) {
    const int64_t count = int64_t{shape.rows} * shape.cols;
    const harness::Buffer<bfloat16> memory(device(), count + 1);
    const View<bfloat16> view = memory.view(shape.rows, shape.cols);
    hl::apply(unary::fill{0}, memory.view(1, count + 1));
    hl::apply(unary::add_scalar{1}, view);
    EXPECT_EQ(element_at(device(), memory.data() + count), 0.0F);
    if (shape.cols > 1) {
      TestMatrix<int> counts(device(), {shape.rows, 1});
      reduce_rows(aggregate::sum{}, CountOnes{}, saver::assign{}, counts.view(), view);
      EXPECT_TRUE(counts.is_all(shape.cols));
    }
    if (shape.rows > 3) {
      TestMatrix<int> counts(device(), {1, shape.cols});
      reduce_columns(aggregate::sum{}, CountOnes{}, saver::assign{}, counts.view(), view);
      EXPECT_TRUE(counts.is_all(shape.rows));
    }
  }
}

// 2^32 + 2^18 elements.
TEST_P(Huge, TableOps) {
  if (!requested("HL_TEST_HUGE")) GTEST_SKIP() << "set HL_TEST_HUGE=1";
  constexpr int64_t kRows = 65536;
  constexpr int64_t kCols = 65540;
  const Device& on = device().context();
  Matrix<half> x(kRows, kCols, on, Contents::uninitialized);
  rand_uniform(x, 1, 3);
  Vector<half> last_row(kCols, on);
  rand_uniform(last_row, 1, 3 + (kRows - 1) * kCols);
  EXPECT_EQ(all_squared_distance(x.row(kRows - 1), last_row), 0);
  EXPECT_NEAR(all_mean(x), 0.5, 1e-3);
  EXPECT_NEAR(all_variance(x.col_range(1, kCols - 1)), 1.0 / 12, 1e-3);
  fill(x.block(kRows - 1, kCols - 1, 1, 1), 9);
  EXPECT_EQ(all_max(x), 9);
  Matrix<half> turned(kCols, kRows / 2, on, Contents::uninitialized);
  transpose(turned, x.row_range(kRows / 2, kRows / 2));
  EXPECT_EQ(turned.at(kCols - 1, kRows / 2 - 1), 9);
  EXPECT_EQ(turned.at(kCols - 2, kRows / 2 - 1), last_row.at(kCols - 2));
  // Rows 2^31 bytes apart are past what one strided copy takes.
  const MatrixView<half> far(x.data(), 2, 1, x.size() - 1, on);
  EXPECT_EQ(far.to_host()[1], 9);
}

}  // namespace
}  // namespace hl::test
