// The ops on groups of columns.

#include "hl/test/index_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(ColumnGroups);

template <class T, class Result>
void check_groups(harness::Device& device, Random& random, double p) {
  hl_context* ctx = device.context().context();
  const int rows = random.size(30);
  const int groups = random.size(20);
  const int size = random.size(random.one_in(4) ? 300 : 12);
  const auto x = whole_numbers<T>(device, layout_of(random, rows, groups * size), random);
  const auto dy = whole_numbers<T>(device, layout_of(random, rows, groups), random);
  Table norms(rows, groups);
  Table winners(rows, groups);
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < groups; ++k) {
      long double sum = 0;
      int winner = k * size;
      for (int j = k * size; j < (k + 1) * size; ++j) {
        sum += std::pow(std::fabs(x(i, j)), static_cast<long double>(p));
        if (x(i, j) > x(i, winner)) winner = j;
      }
      norms(i, k) = static_cast<double>(std::pow(sum, 1.0L / p));
      winners(i, k) = winner;
    }
  }
  const auto near = [&](auto& matrix, auto wanted) {
    const double error = epsilon<T>() + 16 * (p + 2) * epsilon<compute_t<T>>();
    return matrix.is_near(wanted, [&](int i, int j) {
      return error * std::fabs(wanted(i, j)) + 1e-7 * epsilon<T>() + (is_16_bit_v<T> ? 1e-7 : 0);
    });
  };

  TestMatrix<Result> y(device, layout_of(random, rows, groups));
  HL_ASSERT_OK(hl_group_max(ctx, c(y), c(x)));
  EXPECT_TRUE(y.is([&](int i, int k) { return x(i, static_cast<int>(winners(i, k))); }));
  HL_ASSERT_OK(hl_group_pnorm(ctx, c(y), c(x), p));
  EXPECT_TRUE(near(y, norms)) << "p " << p;

  TestMatrix<T> dx(device, layout_of(random, rows, groups * size));
  HL_ASSERT_OK(hl_group_max_backward(ctx, c(dx), c(dy), c(x)));
  EXPECT_TRUE(dx.is([&](int i, int j) { return winners(i, j / size) == j ? dy(i, j / size) : 0; }));
  HL_ASSERT_OK(hl_group_pnorm_backward(ctx, c(dx), c(dy), c(x), p));
  EXPECT_TRUE(near(dx,
                   [&](int i, int j) {
                     if (x(i, j) == 0) return 0.0;
                     return dy(i, j / size) * x(i, j) * std::pow(std::fabs(x(i, j)), p - 2) /
                            std::pow(norms(i, j / size), p - 1);
                   }))
      << "p " << p;
}

TEST_P(ColumnGroups, MatchTheirFormulas) {
  Random random(1);
  for_each_sum_type([&](auto element, auto result) {
    for (const double p : {0.75, 1.0, 2.0, 2.5, 7.0}) {
      for (int trial = 0; trial < 3; ++trial)
        check_groups<decltype(element), decltype(result)>(device(), random, p);
    }
  });
}

TEST_P(ColumnGroups, ExtremeValuesAndPowers) {
  const auto x = row_of<float>(device(), {0x1p100, 0, 0, 0, -kInf, 1, kNan, 1, -0x1p-100, 0});
  TestMatrix<float> y(device(), {1, 5});
  for (const double p : {4.0, 0.5, kInf}) {
    HL_ASSERT_OK(hl_group_pnorm(ctx(), c(y), c(x), p));
    EXPECT_TRUE(y.is_row({0x1p100, 0, kInf, kNan, 0x1p-100})) << p;
  }
  const auto edges = row_of<float>(device(), {3e-24, 4e-24, -kInf, 1});
  const auto ones = row_of<float>(device(), {1, 1});
  TestMatrix<float> dx(device(), {1, 4});
  HL_ASSERT_OK(hl_group_pnorm_backward(ctx(), c(dx), c(ones), c(edges), 2));
  EXPECT_TRUE(dx.is_row({0, 0, -1, 0}));
  HL_ASSERT_OK(hl_group_pnorm_backward(ctx(), c(dx), c(ones), c(edges), kInf));
  EXPECT_TRUE(dx.is_row({0, 1, -1, 0}));
  const hl_view nothing{nullptr, 1, 0, 0, HL_F32};
  HL_ASSERT_OK(hl_group_pnorm(ctx(), c(y), nothing, 3));
  EXPECT_TRUE(y.is_all(0));
  HL_ASSERT_OK(hl_group_max(ctx(), c(y), nothing));
  EXPECT_TRUE(y.is_all(-kInf));
}

TEST_P(ColumnGroups, BadSizesAndPowersAreRefused) {
  const TestMatrix<float> x(device(), {1, 6});
  const TestMatrix<float> dx(device(), {1, 6});
  const TestMatrix<float> y(device(), {1, 3});
  const TestMatrix<float> four(device(), {1, 4});
  EXPECT_TRUE(refused(hl_group_max(ctx(), c(four), c(x)),
                      "x.cols is 6, which is no multiple of y.cols, 4"));
  EXPECT_TRUE(refused(hl_group_max(ctx(), {nullptr, 1, 0, 0, HL_F32}, c(x)), "of y.cols, 0"));
  for (const double p : {0.0, -1.0, kNan}) {
    EXPECT_TRUE(refused(hl_group_pnorm(ctx(), c(y), c(x), p), "it must be above 0"));
    EXPECT_TRUE(
        refused(hl_group_pnorm_backward(ctx(), c(dx), c(y), c(x), p), "it must be above 0"));
  }
}

}  // namespace
}  // namespace hl::test
