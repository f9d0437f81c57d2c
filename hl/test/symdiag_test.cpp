// Symmetric blocks, against full ones.

#include "hl/test/index_support.h"

namespace hl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

HL_TEST_ON_EACH_TARGET(Symdiag);

// For each element of a full block, its place among the values, by walking the diagonals.
Table places_in_block(int n) {
  Table places(n, n);
  int next = 0;
  for (int d = 0; 2 * d <= n; ++d) {
    for (int i = 0; i < (2 * d == n ? d : n); ++i, ++next) {
      places(i, (i + d) % n) = places((i + d) % n, i) = next;
    }
  }
  return places;
}

TEST(SymdiagOffsets, FollowTheWrappedDiagonals) {
  for (int n = 0; n < 40; ++n) {
    EXPECT_EQ(hl_symdiag_size(n), n * (n + 1) / 2);
    Table places = places_in_block(n);
    for (int i = 0; i < n * n; ++i)
      ASSERT_EQ(hl_symdiag_offset(n, i / n, i % n), places(i / n, i % n));
  }
  EXPECT_EQ(hl_symdiag_size(-1), -1);
  EXPECT_EQ(hl_symdiag_size(INT32_MAX), int64_t{INT32_MAX} << 30);
  EXPECT_EQ(hl_symdiag_offset(4, 4, 0), -1);
  EXPECT_EQ(hl_symdiag_offset(4, 0, -1), -1);
}

template <class T>
void check_product(harness::Device& device, Random& random, int n, int rows, int most_blocks) {
  hl_context* ctx = device.context().context();
  const int size = n * (n + 1) / 2;
  const int nodes = random.size(20);
  std::vector<int> bounds = {0};
  for (int row = 0; row < rows; ++row)
    bounds.push_back(bounds.back() + (row == 0 ? most_blocks : random.between(0, most_blocks)));
  const IndexList row_map(device, random, rows + 1, [&](int row) { return bounds[row]; });
  const IndexList columns(device, random, bounds.back(),
                          [&](int) { return random.between(0, nodes - 1); });
  const auto values = whole_numbers<T>(device, random.layout(bounds.back(), size), random);
  const auto x = whole_numbers<T>(device, random.layout(nodes, n), random);
  Table places = places_in_block(n);
  const auto block = [&](int e, int i, int j) { return values(e, static_cast<int>(places(i, j))); };

  TestMatrix<T> y(device, random.layout(rows, n));
  HL_ASSERT_OK(hl_symdiag_multiply(ctx, c(y), row_map, columns, c(values), c(x)));
  ASSERT_TRUE(y.is([&](int row, int i) {
    double sum = 0;
    for (int e = bounds[row]; e < bounds[row + 1]; ++e) {
      for (int j = 0; j < n; ++j) sum += block(e, i, j) * x(columns[e], j);
    }
    return sum;
  }));

  if (n > 30) return;
  TestMatrix<T> full(device, random.layout(bounds.back() * n, n));
  HL_ASSERT_OK(hl_symdiag_unpack(ctx, c(full), c(values)));
  ASSERT_TRUE(full.is([&](int i, int j) { return block(i / n, i % n, j); }));
  TestMatrix<T> packed(device, random.layout(bounds.back(), size));
  HL_ASSERT_OK(hl_symdiag_pack(ctx, c(packed), c(full)));
  ASSERT_TRUE(packed.is(std::cref(values)));
}

TEST_P(Symdiag, AnyBlockSide) {
  Random random(1);
  const auto check = [&](int n, int rows, int most_blocks) {
    SCOPED_TRACE(n);
    check_product<float>(device(), random, n, rows, most_blocks);
    check_product<double>(device(), random, n, rows, most_blocks);
  };
  for (int n = 0; n <= 70 && !HasFailure(); ++n)
    check(n, random.size(n < 12 ? 90 : 5), random.between(0, 40));
  for (const int n : {126, 255, 256, 257, 512, 513, 1030}) check(n, 2, 2);
  check(4, 0, 0);
  check(10, 2000, 27);
}

TEST_P(Symdiag, KnownProductsThroughTheClass) {
  const Device& on = device().context();
  const auto product = [&](int n) {
    const auto counting = [](int64_t count) {
      std::vector<double> values(count);
      for (int i = 0; i < count; ++i) values[i] = i + 1;
      return values;
    };
    SymdiagMatrix<double> a(n, {0, 1}, {0}, on);
    a.values().copy_from_host(counting(symdiag_size(n)));
    Vector<double> y(n, on);
    symdiag_multiply(y, a, Vector<double>(counting(n), on));
    return y.to_host();
  };
  EXPECT_THAT(product(4), ElementsAre(70, 67, 58, 65));
  EXPECT_THAT(product(5), ElementsAre(152, 154, 131, 123, 140));
}

TEST_P(Symdiag, AnInfinityReachesOnlyWhatItMultiplies) {
  const Device& on = device().context();
  constexpr auto kBig = static_cast<float>(kInf);
  SymdiagMatrix<float> a(2, {0, 1, 1, 2}, {0, 1}, 2, on);
  a.values().copy_from_host({1, 1, 1, kBig, 1, 1});
  Matrix<float> y(3, 2, on);
  symdiag_multiply(y, a, Matrix<float>({{1, -kBig}, {1, 2}}, on));
  EXPECT_THAT(y.to_host(), ElementsAre(-kBig, -kBig, 0, 0, kBig, 3));
}

TEST_P(Symdiag, ABadGraphIsNamed) {
  const Device& on = device().context();
  const auto by_class = [&](const std::vector<int>& row_map, const std::vector<int>& columns,
                            int n = 2) {
    return error_of([&] { return SymdiagMatrix<float>(n, row_map, columns, on); });
  };
  EXPECT_THAT(by_class({}, {}), HasSubstr("row_map is empty"));
  EXPECT_THAT(by_class({1, 1}, {0}), HasSubstr("row_map[0] is 1"));
  EXPECT_THAT(by_class({0, 2, 1}, {0}), HasSubstr("row_map[2] is 1, below the 2"));
  EXPECT_THAT(by_class({0, 2}, {0}), HasSubstr("ends with 2, but there are 1"));
  EXPECT_THAT(by_class({0, 2}, {0, 1}), HasSubstr("columns[1] is 1, but there are 1 nodes"));
  EXPECT_THAT(by_class({0}, {}, 65536), HasSubstr("n is 65536"));
  Matrix<float> y(1, 2, on);
  const Matrix<float> x(2, 2, on);
  EXPECT_THAT(error_of([&] { symdiag_multiply(y, SymdiagMatrix<float>(2, {0, 0}, {}, on), x); }),
              HasSubstr("x is 2 x 2, which does not match 1 x 2"));

  const Matrix<float> values(2, 3, on);
  const auto by_lists = [&](const std::vector<int>& row_map, const std::vector<int>& columns) {
    return error_of([&] {
      symdiag_multiply(y, Vector<int>(row_map, on), Vector<int>(columns, on), values, x);
      on.synchronize();
    });
  };
  EXPECT_THAT(by_lists({0, 3}, {0, 0}), HasSubstr("outside the blocks: 3 at place 1"));
  EXPECT_THAT(by_lists({-1, 2}, {0, 0}), HasSubstr("outside the blocks: -1 at place 0"));
  for (const int bad : {2, -1, INT32_MAX, INT32_MIN}) {
    EXPECT_THAT(by_lists({0, 2}, {0, bad}),
                HasSubstr(detail::text("no row of x: ", bad, " at place 1")));
  }
}

}  // namespace
}  // namespace hl::test
