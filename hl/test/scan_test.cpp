// Running sums along rows.

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_DEVICE(Scan);

template <class T>
std::vector<double> running_sums(const TestMatrix<T>& x, bool inclusive) {
  std::vector<double> sums;
  for (int i = 0; i < x.rows(); ++i) {
    long double sum = 0;
    for (int j = 0; j < x.cols(); ++j) {
      sums.push_back(static_cast<double>(inclusive ? sum + x(i, j) : sum));
      sum += x(i, j);
    }
  }
  return sums;
}

auto scan_of(bool inclusive) { return inclusive ? hl_row_inclusive_scan : hl_row_exclusive_scan; }

TEST_P(Scan, AnyShapeInEachType) {
  Random random(1);
  const Layout chosen[] = {{0, 3}, {3, 0}, {9000, 1}, {1, 8193}, {3, 200001}, {300, 9000}};
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 50; ++trial) {
      const Layout shape = trial < 12 ? chosen[trial / 2] : random.shape(40000);
      const bool inclusive = trial % 2 == 0;
      auto x = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random);
      const std::vector<double> sums = running_sums(x, inclusive);
      const auto wanted = [&](int i, int j) { return sums[size_t{1} * i * shape.cols + j]; };
      TestMatrix<compute_t<T>> out(device(), random.layout(shape.rows, shape.cols));
      HL_ASSERT_OK(hl_set_threads(ctx(), random.one_in(2) ? 1 : 9));
      HL_ASSERT_OK(scan_of(inclusive)(ctx(), c(out), c(x)));
      HL_ASSERT_OK(scan_of(inclusive)(ctx(), c(x), c(x)));
      ASSERT_TRUE(out.is(wanted));
      ASSERT_TRUE(x.is(wanted));
    }
  });
}

TEST_P(Scan, ALongRowIsAccurateAndRepeatable) {
  constexpr int kLength = 17500000;
  Random random(2);
  const auto x = uniform<float>(device(), {1, kLength}, random, 0, 1);
  const std::vector<double> sums = running_sums(x, true);
  TestMatrix<float> first(device(), {1, kLength});
  TestMatrix<float> second(device(), {1, kLength});
  for (const auto& [out, threads] : {std::pair(c(first), 1), std::pair(c(second), 7)}) {
    HL_ASSERT_OK(hl_set_threads(ctx(), threads));
    HL_ASSERT_OK(hl_row_inclusive_scan(ctx(), out, c(x)));
  }
  EXPECT_TRUE(first.is_near([&](int, int j) { return sums[j]; },
                            [&](int, int j) { return 4 * epsilon<float>() * sums[j]; }));
  EXPECT_TRUE(second.is(first));
}

TEST_P(Scan, NanAndInfinityStayInTheirRowAndIntegersWrap) {
  TestMatrix<float> x(device(), {3, 3},
                      [](int i, int j) { return j == 1 && i < 2 ? (i == 0 ? kNan : kInf) : 1; });
  HL_ASSERT_OK(hl_row_exclusive_scan(ctx(), c(x), c(x)));
  EXPECT_TRUE(x.is([](int i, int j) { return j == 2 && i < 2 ? (i == 0 ? kNan : kInf) : j; }));
  auto whole = row_of<int>(device(), {INT32_MAX, 1, -1});
  HL_ASSERT_OK(hl_row_inclusive_scan(ctx(), c(whole), c(whole)));
  EXPECT_TRUE(whole.is_row({INT32_MAX, INT32_MIN, INT32_MAX}));
}

}  // namespace
}  // namespace hl::test
