// Gathers and splices.

#include "hl/test/index_support.h"

namespace hl::test {
namespace {

using testing::ElementsAre;

HL_TEST_ON_EACH_TARGET(Gather);

TEST_P(Gather, RowsOfAnyTypeAndLayout) {
  Random random(1);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 40; ++trial) {
      const Layout shape = trial == 0 ? Layout{0, 3} : random.shape(trial < 3 ? 600000 : 20000);
      const int available = trial == 1 ? 0 : random.size(std::max(1, 20000 / shape.cols));
      const auto x = whole_numbers<T>(device(), random.layout(available, shape.cols), random, 120);
      const TestMatrix<int> indices(device(), random.layout(shape.rows, 1),
                                    [&](int, int) { return random.between(-1, available - 1); });
      TestMatrix<T> out(device(), random.layout(shape.rows, shape.cols));
      HL_ASSERT_OK(hl_gather_rows(ctx(), c(out), c(x), c(indices)));
      ASSERT_TRUE(out.is([&](int i, int j) {
        const int index = indices.stored(i, 0);
        return index == -1 ? 0 : x(index, j);
      }));
    }
  });
}

TEST_P(Gather, AVectorGivesOneElementForEachIndex) {
  const Device& device = this->device().context();
  const Vector<int> x({10, 20, 30}, device);
  Vector<int> out(4, device);
  gather_rows(out, x, Vector<int>({2, -1, 0, 2}, device));
  EXPECT_THAT(out.to_host(), ElementsAre(30, 0, 10, 30));
  gather_rows(out, Matrix<int>({{1, 2, 3, 4}, {5, 6, 7, 8}}, device), Vector<int>({1}, device));
  EXPECT_THAT(out.to_host(), ElementsAre(5, 6, 7, 8));
}

TEST_P(Gather, ColumnsOfAnyTypeAndLayout) {
  Random random(2);
  // Rows that are staged several at a time, alone, and not at all.
  const Layout large[] = {{600, 1000}, {140, 20000}, {3, 70000}, {3, 0}};
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 30; ++trial) {
      const Layout shape = trial < 4 ? large[trial] : random.shape(20000);
      const int cols =
          trial < 3 ? shape.cols / 16 * 8 : random.size(std::max(1, 20000 / shape.rows));
      const auto x = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random, 120);
      const IndexList indices(device(), random, cols,
                              [&](int) { return random.between(-1, shape.cols - 1); });
      TestMatrix<T> out(device(),
                        trial < 3 ? Layout{shape.rows, cols} : random.layout(shape.rows, cols));
      HL_ASSERT_OK(hl_gather_cols(ctx(), c(out), c(x), indices));
      ASSERT_TRUE(out.is([&](int i, int j) { return indices[j] == -1 ? 0 : x(i, indices[j]); }));
    }
  });
}

TEST_P(Gather, AddsRows) {
  Random random(3);
  for_each_sum_type([&](auto element, auto sum) {
    for (int trial = 0; trial < 12; ++trial) {
      const Layout shape = random.shape(trial == 0 ? 300000 : 5000);
      const int available = random.size(30);
      const auto x = whole_numbers<decltype(element)>(
          device(), layout_of(random, available, shape.cols), random);
      const IndexList indices(device(), random, shape.rows,
                              [&](int) { return random.between(-1, available - 1); });
      TestMatrix<decltype(sum)> out(device(), layout_of(random, shape.rows, shape.cols), old_value);
      HL_ASSERT_OK(hl_gather_add_rows(ctx(), c(out), c(x), indices, -2));
      ASSERT_TRUE(out.is([&](int i, int j) {
        return old_value(i, j) - (indices[i] == -1 ? 0 : 2 * x(indices[i], j));
      }));
    }
  });
}

TEST_P(Gather, SpliceAndItsGradient) {
  Random random(4);
  for_each_sum_type([&](auto element, auto sum) {
    using T = decltype(element);
    for (int trial = 0; trial < 15; ++trial) {
      const int rows = random.size(90);
      const int cols = width_of(random);
      const int parts = trial == 0 ? 0 : random.size(7);
      const IndexList offsets(device(), random, parts, [&](int k) {
        if (trial == 1) return k % 2 == 0 ? INT32_MAX : INT32_MIN;
        return random.between(-12, 12);
      });
      const auto source = [&](int i, int k) {
        return static_cast<int>(std::clamp<int64_t>(int64_t{i} + offsets[k], 0, rows - 1));
      };
      const auto x = whole_numbers<T>(device(), layout_of(random, rows, cols), random);
      TestMatrix<T> y(device(), layout_of(random, rows, parts * cols));
      HL_ASSERT_OK(hl_splice(ctx(), c(y), c(x), offsets));
      ASSERT_TRUE(y.is([&](int i, int j) { return x(source(i, j / cols), j % cols); }));

      const auto dy = whole_numbers<T>(device(), layout_of(random, rows, parts * cols), random);
      Table wanted(rows, cols);
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < parts * cols; ++j) wanted(source(i, j / cols), j % cols) += dy(i, j);
      }
      TestMatrix<decltype(sum)> dx(device(), layout_of(random, rows, cols));
      HL_ASSERT_OK(hl_splice_backward(ctx(), c(dx), c(dy), offsets));
      ASSERT_TRUE(dx.is(wanted));
    }
  });
}

TEST_P(Gather, AnIndexOutOfRangeIsNamed) {
  Random random(5);
  const TestMatrix<float> x(device(), {3, 3});
  const TestMatrix<float> tall(device(), {4, 3});
  const TestMatrix<float> wide(device(), {3, 4});
  for (const int bad : {3, -2, INT32_MAX, INT32_MIN}) {
    const IndexList indices(device(), random, 4, [&](int i) { return i == 2 ? bad : 0; });
    const std::string ending = detail::text(" nor -1: ", bad, " at place 2");
    EXPECT_TRUE(
        reported(ctx(), hl_gather_rows(ctx(), c(tall), c(x), indices), "row of x" + ending));
    EXPECT_TRUE(
        reported(ctx(), hl_gather_add_rows(ctx(), c(tall), c(x), indices, 1), "row of x" + ending));
    EXPECT_TRUE(
        reported(ctx(), hl_gather_cols(ctx(), c(wide), c(x), indices), "column of x" + ending));
    EXPECT_TRUE(reported(ctx(), hl_scatter_add_rows(ctx(), c(x), c(tall), indices, 1),
                         "row of out" + ending));
  }
  const IndexList zeros(device(), random, 4, [](int) { return 0; });
  EXPECT_TRUE(reported(ctx(), hl_gather_rows(ctx(), c(tall), {nullptr, 0, 3, 3, HL_F32}, zeros),
                       ": 0 at place"));
}

}  // namespace
}  // namespace hl::test
