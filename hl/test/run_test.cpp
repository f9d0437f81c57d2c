// Scatters, ranges and segments. Small whole numbers make every order of summing exact.

#include "hl/test/index_support.h"

namespace hl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

HL_TEST_ON_EACH_TARGET(Runs);

// Up to three levels of chunks.
Layout shape_of(Random& random, int trial) {
  if (trial == 0) return {70000, random.between(1, 4)};
  if (trial == 1) return {3, 5000};
  return {trial == 2 ? 0 : random.size(trial < 6 ? 3000 : 200), width_of(random)};
}

TEST_P(Runs, ScatterAddsEveryRow) {
  Random random(1);
  for_each_sum_type([&](auto element, auto sum) {
    for (int trial = 0; trial < 12; ++trial) {
      const Layout shape = shape_of(random, trial);
      const int targets = random.size(trial == 1 ? 5 : 5000);
      const int favourite = random.between(-1, targets - 1);
      const auto x = whole_numbers<decltype(element)>(
          device(), layout_of(random, shape.rows, shape.cols), random);
      const IndexList indices(device(), random, shape.rows, [&](int) {
        return random.one_in(3) ? random.between(-1, targets - 1) : favourite;
      });
      Table added(targets, shape.cols);
      for (int i = 0; i < shape.rows; ++i) {
        for (int j = 0; indices[i] != -1 && j < shape.cols; ++j) added(indices[i], j) += x(i, j);
      }
      TestMatrix<decltype(sum)> out(device(), layout_of(random, targets, shape.cols), old_value);
      HL_ASSERT_OK(hl_scatter_add_rows(ctx(), c(out), c(x), indices, 0.5));
      ASSERT_TRUE(out.is([&](int i, int j) { return old_value(i, j) + added(i, j) / 2; }));
    }
  });
}

TEST_P(Runs, RangesOfRowsAndOfColumnsMayOverlap) {
  Random random(2);
  for_each_sum_type([&](auto element, auto sum) {
    using T = decltype(element);
    for (int trial = 0; trial < 12; ++trial) {
      const Layout shape = shape_of(random, trial);
      const int count = random.size(30);
      const int longest = trial % 2 == 0 ? shape.rows : 40;
      int begin = 0;
      const TestMatrix<int> ranges(device(), random.layout(count, 2), [&](int k, int side) {
        if (side == 0) return begin = k == 0 && trial % 4 == 0 ? 0 : random.between(0, shape.rows);
        return std::min(begin + (k == 0 ? longest : random.between(0, longest)), shape.rows);
      });
      const auto x = whole_numbers<T>(device(), layout_of(random, shape.rows, shape.cols), random);
      Table sums(count, shape.cols);
      for (int k = 0; k < count; ++k) {
        for (int i = ranges.stored(k, 0); i < ranges.stored(k, 1); ++i) {
          for (int j = 0; j < shape.cols; ++j) sums(k, j) += x(i, j);
        }
      }
      TestMatrix<decltype(sum)> rows(device(), layout_of(random, count, shape.cols));
      HL_ASSERT_OK(hl_sum_row_ranges(ctx(), c(rows), c(x), c(ranges)));
      ASSERT_TRUE(rows.is(sums));

      const TestMatrix<T> turned(device(), random.layout(shape.cols, shape.rows),
                                 [&](int i, int j) { return x(j, i); });
      TestMatrix<decltype(sum)> cols(device(), random.layout(shape.cols, count));
      HL_ASSERT_OK(hl_sum_col_ranges(ctx(), c(cols), c(turned), c(ranges)));
      ASSERT_TRUE(cols.is([&](int i, int k) { return sums(k, i); }));
    }
  });
}

template <class T, class Sum>
void check_segments(harness::Device& device, Random& random, Layout shape, bool one_long) {
  hl_context* ctx = device.context().context();
  const int count = one_long ? 2 : random.between(0, 30);
  std::vector<int> bounds(count + 1);
  for (int& bound : bounds) bound = random.between(0, shape.rows);
  if (one_long) bounds = {0, std::min(shape.rows, 3), shape.rows};
  std::ranges::sort(bounds);
  const IndexList starts(device, random, count + 1, [&](int k) { return bounds[k]; });
  const auto x = whole_numbers<T>(device, layout_of(random, shape.rows, shape.cols), random, 100);
  const auto dy = whole_numbers<Sum>(device, layout_of(random, count, shape.cols), random);

  Table sums(count, shape.cols);
  Table winners(count, shape.cols);
  std::vector<int> segment_of(shape.rows, -1);
  for (int k = 0; k < count; ++k) {
    for (int i = bounds[k]; i < bounds[k + 1]; ++i) {
      segment_of[i] = k;
      for (int j = 0; j < shape.cols; ++j) {
        sums(k, j) += x(i, j);
        if (i == bounds[k] || x(i, j) > x(static_cast<int>(winners(k, j)), j)) winners(k, j) = i;
      }
    }
  }
  const auto length = [&](int k) { return static_cast<compute_t<T>>(bounds[k + 1] - bounds[k]); };

  TestMatrix<Sum> y(device, layout_of(random, count, shape.cols));
  HL_ASSERT_OK(hl_segment_sum(ctx, c(y), c(x), starts));
  EXPECT_TRUE(y.is(sums));
  HL_ASSERT_OK(hl_segment_mean(ctx, c(y), c(x), starts));
  EXPECT_TRUE(
      y.is([&](int k, int j) { return static_cast<compute_t<T>>(sums(k, j)) / length(k); }));
  HL_ASSERT_OK(hl_segment_max(ctx, c(y), c(x), starts));
  EXPECT_TRUE(y.is(
      [&](int k, int j) { return length(k) > 0 ? x(static_cast<int>(winners(k, j)), j) : -kInf; }));

  TestMatrix<T> dx(device, layout_of(random, shape.rows, shape.cols));
  const auto spreads = [&](auto share) {
    return dx.is([&](int i, int j) {
      const int k = segment_of[i];
      return k < 0 ? 0 : share(static_cast<compute_t<T>>(dy(k, j)), k, winners(k, j) == i);
    });
  };
  HL_ASSERT_OK(hl_segment_sum_backward(ctx, c(dx), c(dy), starts));
  EXPECT_TRUE(spreads([](auto all, int, bool) { return all; }));
  HL_ASSERT_OK(hl_segment_mean_backward(ctx, c(dx), c(dy), starts));
  EXPECT_TRUE(spreads([&](auto all, int k, bool) { return all / length(k); }));
  HL_ASSERT_OK(hl_segment_max_backward(ctx, c(dx), c(dy), c(x), starts));
  EXPECT_TRUE(spreads([](auto all, int, bool won) { return won ? all : 0; }));
}

TEST_P(Runs, SegmentsAndTheirGradients) {
  Random random(3);
  for_each_sum_type([&](auto element, auto sum) {
    for (int trial = 0; trial < 12 && !HasFailure(); ++trial) {
      check_segments<decltype(element), decltype(sum)>(device(), random, shape_of(random, trial),
                                                       trial % 4 == 0);
    }
  });
  check_segments<float, float>(device(), random, {3000, 1100}, false);
}

TEST_P(Runs, NanStaysInItsSegment) {
  const Device& on = device().context();
  std::vector<float> values(300, 1);
  values[70] = values[150] = static_cast<float>(kNan);
  const Vector<float> x(values, on);
  const Vector<int> starts({0, 70, 290, 300}, on);
  Vector<float> y(3, on);
  segment_max(y, x, starts);
  EXPECT_THAT(y.to_host(), ElementsAre(1, testing::IsNan(), 1));
  Vector<float> dx(300, on);
  segment_max_backward(dx, Vector<float>({0, 5, 0}, on), x, starts);
  EXPECT_EQ(dx.at(70), 5);
  EXPECT_EQ(all_sum(dx), 5);
}

TEST_P(Runs, LongSumsAreAccurateAndHaveTheSameBitsEverywhere) {
  constexpr int kRows = 1 << 20;
  const auto sums = [](const Device& on) {
    Matrix<float> x(kRows, 2, on);
    rand_uniform(x, 1);
    Matrix<float> out(2, 2, on);
    scatter_add_rows(out.row(0), x, Vector<int>(kRows, on));
    segment_sum(out.row(1), x, Vector<int>({0, kRows}, on));
    const std::vector<float> values = x.to_host();
    double exact = 0;
    for (size_t i = 0; i < values.size(); i += 2) exact += values[i];
    for (const int row : {0, 1}) EXPECT_NEAR(out.at(row, 0) / exact, 1, 4 * epsilon<float>());
    return out.to_host();
  };
  const std::vector<float> first = sums(device().context());
  for (const int threads : {1, 5}) {
    const Device cpu("cpu");
    cpu.set_threads(threads);
    EXPECT_EQ(sums(cpu), first);
  }
}

TEST_P(Runs, OneAddedAThousandTimesIsAThousand) {
  const Device& on = device().context();
  Matrix<bfloat16> ones(1000, 3, on);
  fill(ones, 1);
  Matrix<bfloat16> table(1, 3, on);
  scatter_add_rows(table, ones, Vector<int>(1000, on));
  for (const bfloat16 value : table.to_host()) EXPECT_EQ(value, 1000);
  Matrix<float> one(1, 1, on);
  add_elements(one,
               Array<MatrixElement<float>>(std::vector<MatrixElement<float>>(1000, {0, 0, 1}), on));
  EXPECT_THAT(one.to_host(), Each(1000));
}

TEST_P(Runs, ABadBoundIsNamed) {
  Random random(4);
  const TestMatrix<float> x(device(), {100, 100});
  const TestMatrix<float> dx(device(), {100, 100});
  const TestMatrix<float> y(device(), {2, 100});
  const TestMatrix<float> turned(device(), {100, 2});
  for (const int bad : {101, 4, -1, INT32_MAX, INT32_MIN}) {
    const IndexList starts(device(), random, 3, [&](int k) { return k == 2 ? bad : 5 * k; });
    const std::string in_starts = detail::text("outside the rows: ", bad, " at place 2");
    EXPECT_TRUE(reported(ctx(), hl_segment_mean(ctx(), c(y), c(x), starts), in_starts));
    EXPECT_TRUE(reported(ctx(), hl_segment_sum_backward(ctx(), c(dx), c(y), starts), in_starts));
    EXPECT_TRUE(
        reported(ctx(), hl_segment_max_backward(ctx(), c(dx), c(y), c(x), starts), in_starts));
    const TestMatrix<int> ranges(device(), {2, 2},
                                 [&](int k, int side) { return k * side == 1 ? bad : 5; });
    const std::string in_ranges = detail::text("before its start: ", bad, " at place 1");
    EXPECT_TRUE(reported(ctx(), hl_sum_row_ranges(ctx(), c(y), c(x), c(ranges)), in_ranges));
    EXPECT_TRUE(reported(ctx(), hl_sum_col_ranges(ctx(), c(turned), c(x), c(ranges)), in_ranges));
  }
}

}  // namespace
}  // namespace hl::test
