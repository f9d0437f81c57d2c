// The sorts along rows, beside a sort by comparisons.

#include <algorithm>
#include <numeric>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_DEVICE(Sort);

// Ties, both zeros, infinities, and NaNs of both signs.
template <class T>
TestMatrix<T> keys_of(harness::Device& device, Layout layout, Random& random) {
  const int limit = random.one_in(2) ? 20 : 60000;
  const bool odd_values = !random.one_in(3);
  return {device, layout, [&](int, int) {
            const double specials[] = {0.0, -0.0, kInf, -kInf, kNan, -kNan, 0x1p-140, -0x1p-20};
            if (!odd_values || !random.one_in(10)) return 1.0 * random.between(-limit, limit);
            if (std::is_same_v<T, int>) return random.one_in(2) ? 1.0 * INT32_MIN : INT32_MAX;
            return specials[random.between(0, 7)];
          }};
}

// For each row, its columns in sorted order.
template <class T>
std::vector<std::vector<int>> orders_of(const TestMatrix<T>& keys, bool descending) {
  std::vector<std::vector<int>> orders(keys.rows());
  std::vector<std::tuple<bool, double, int>> ranked(keys.cols());
  for (int i = 0; i < keys.rows(); ++i) {
    for (int j = 0; j < keys.cols(); ++j) {
      const double key = keys(i, j);
      ranked[j] = {std::isnan(key), std::isnan(key) ? 0 : (descending ? -key : key), j};
    }
    std::ranges::sort(ranked);
    for (const auto& [nan, key, j] : ranked) orders[i].push_back(j);
  }
  return orders;
}

template <class T>
uint64_t sum_of_bits(const TestMatrix<T>& x) {
  uint64_t sum = 0;
  for (int i = 0; i < x.rows(); ++i) {
    for (int j = 0; j < x.cols(); ++j) {
      uint64_t bits = 0;
      std::memcpy(&bits, &x.stored(i, j), sizeof(T));
      sum += bits * (bits >> 7 | 1);
    }
  }
  return sum;
}

template <class T, class Value>
void check_sorts(harness::Device& device, Layout shape, bool descending, bool in_place,
                 Random& random) {
  hl_context* ctx = device.context().context();
  const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
  const auto keys = keys_of<T>(device, layout(), random);
  const auto values = whole_numbers<Value>(device, layout(), random, 250);
  const auto orders = orders_of(keys, descending);
  const auto sorted = [&](const auto& x) {
    return [&](int i, int j) { return x(i, orders[i][j]); };
  };
  // The input of a call with that output.
  const auto input = [&](const auto& out, const auto& x) {
    if (in_place) detail::check(hl_transfer(ctx, c(out), c(x)));
    return in_place ? c(out) : c(x);
  };

  TestMatrix<T> out(device, layout());
  HL_ASSERT_OK(hl_row_sort(ctx, c(out), input(out, keys), descending));
  ASSERT_TRUE(out.is(sorted(keys)));
  ASSERT_EQ(sum_of_bits(out), sum_of_bits(keys));

  TestMatrix<int> indices(device, layout());
  const hl_view argsorted = std::is_same_v<T, int> ? input(indices, keys) : c(keys);
  HL_ASSERT_OK(hl_row_argsort(ctx, c(indices), argsorted, descending));
  ASSERT_TRUE(indices.is([&](int i, int j) { return orders[i][j]; }));

  TestMatrix<T> sorted_keys(device, layout());
  TestMatrix<Value> sorted_values(device, layout());
  HL_ASSERT_OK(hl_row_sort_by_key(ctx, c(sorted_keys), c(sorted_values), input(sorted_keys, keys),
                                  input(sorted_values, values), descending));
  ASSERT_TRUE(sorted_keys.is(sorted(keys)));
  ASSERT_TRUE(sorted_values.is(sorted(values)));
  ASSERT_EQ(sum_of_bits(sorted_keys), sum_of_bits(keys));
}

TEST_P(Sort, AnyShapeInEachType) {
  Random random(1);
  for_each_type([&](auto element) {
    using T = decltype(element);
    const Layout chosen[] = {{0, 3},    {3, 0},    {700, 1},  {9, 576},   {9, 577},
                             {3, 2304}, {3, 2305}, {1, 2305}, {1, 70001}, {20, 5000}};
    for (int trial = 0; trial < 70 && !HasFatalFailure(); ++trial) {
      const Layout shape = trial < 40 ? chosen[trial / 4] : random.shape(30000);
      const auto check = trial % 3 == 0
                             ? check_sorts<T, double>
                             : (trial % 3 == 1 ? check_sorts<T, half> : check_sorts<T, int>);
      check(device(), shape, trial % 2 == 1, trial % 4 >= 2, random);
    }
  });
}

TEST_P(Sort, RowsOfOnlyNan) {
  for (const double first : {kNan, -kNan}) {
    for (const double rest : {kNan, -kNan}) {
      const TestMatrix<float> x(device(), {1, 5000},
                                [&](int, int j) { return j < 9 ? first : rest; });
      for (const int descending : {0, 1}) {
        TestMatrix<float> out(device(), {1, 5000}, [](int, int) { return 0; });
        HL_ASSERT_OK(hl_row_sort(ctx(), c(out), c(x), descending));
        EXPECT_EQ(sum_of_bits(out.fetch()), sum_of_bits(x));
      }
    }
  }
}

// Each row is a rotation of 0, 1, 2 and so on.
TEST_P(Sort, LargeMatrices) {
  const Device& on = device().context();
  for (const Layout shape : {Layout{2, 2100000}, {11500, 3000}}) {
    std::vector<float> rotated(size_t{1} * shape.rows * shape.cols);
    for (size_t k = 0; k < rotated.size(); ++k)
      rotated[k] = static_cast<float>((k + 7 * (k / shape.cols) + 5) % shape.cols);
    Matrix<float> x(shape.rows, shape.cols, rotated, on);
    Matrix<int> order(shape.rows, shape.cols, on);
    row_argsort(order, x);
    row_sort(x, x);
    const std::vector<float> sorted = x.to_host();
    const std::vector<int> columns = order.to_host();
    size_t wrong = 0;
    for (size_t k = 0; k < sorted.size(); ++k) {
      const size_t col = k % shape.cols;
      const auto wanted = static_cast<float>(col);
      wrong += sorted[k] != wanted || rotated[k - col + columns[k]] != wanted ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0U);
  }
}

TEST_P(Sort, KeysAndValuesMayNotSwapPlaces) {
  const TestMatrix<float> a(device(), {2, 3});
  const TestMatrix<float> b(device(), {2, 3});
  EXPECT_TRUE(refused(hl_row_sort_by_key(ctx(), c(a), c(b), c(b), c(a), 0), "overlaps values"));
}

}  // namespace
}  // namespace hl::test
