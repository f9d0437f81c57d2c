// Row and column aggregates from text.

#include "hl/test/text_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TEXT_KERNEL(TextReduce);

TextAggregate sum_of(const char* inputs, const char* map, const char* finish = "out = sum;") {
  return {inputs, "T sum", "", map, "sum += other.sum;", finish};
}

struct Along {
  bool rows;

  auto call() const { return rows ? hl_functor_reduce_rows : hl_functor_reduce_cols; }
  Layout results(Layout shape, Random& random) const {
    return rows ? random.layout(shape.rows, 1) : random.layout(1, shape.cols);
  }
  int length(Layout shape) const { return rows ? shape.cols : shape.rows; }
  // Element k of those behind result (i, j).
  template <class Matrix>
  double at(const Matrix& x, int i, int j, int k) const {
    return rows ? x(i, k) : x(k, j);
  }
};

Layout shape_for(int trial, Random& random) {
  constexpr Layout kChosen[] = {{3, 0}, {0, 3}, {2, 600001}, {600001, 2}, {2100, 1100}};
  return trial < 10 ? kChosen[trial / 2] : random.shape(trial < 16 ? 400000 : 9000);
}

TEST_P(TextReduce, DotProductsOfAnyShapeInEachType) {
  const TextAggregate dot = sum_of("T a, T b", "sum = a * b;", "out = p[0] * out + sum + count;");
  Random random(2);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = std::is_same_v<T, float> ? 0 : 14; trial < 50; ++trial) {
      const Along along{trial % 2 == 0};
      const Layout shape = shape_for(trial, random);
      const auto a = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random, 3);
      const Layout second = random.layout(random.one_in(4) ? 1 : shape.rows, shape.cols);
      const auto b = whole_numbers<T>(device(), second, random, 3);
      auto out = whole_numbers<compute_t<T>>(device(), along.results(shape, random), random);
      const auto old = out;
      HL_ASSERT_OK(run(along.call(), dot.functor(), {c(out), c(a), c(b)}, {2}));
      ASSERT_TRUE(out.is([&](int i, int j) {
        double sum = 2 * old(i, j) + along.length(shape);
        for (int k = 0; k < along.length(shape); ++k)
          sum += along.at(a, i, j, k) * along.at(b, i, j, k);
        return sum;
      }));
    }
  });
}

TEST_P(TextReduce, AStateWithAnIndex) {
  const TextAggregate argmax(
      "T x", "T best, int at", "best = lowest; at = INT_MAX;", "best = x; at = index;",
      "if (other.best < best || (other.best == best && other.at > at)) return;\n"
      "best = other.best; at = other.at;",
      "out = count > 0 ? at : -1;");
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const Along along{trial % 2 == 0};
    const Layout shape = shape_for(trial, random);
    const auto x =
        whole_numbers<double>(device(), random.layout(shape.rows, shape.cols), random, 5000);
    TestMatrix<int> out(device(), along.results(shape, random));
    HL_ASSERT_OK(run(along.call(), argmax.functor(), {c(out), c(x)}));
    ASSERT_TRUE(out.is([&](int i, int j) {
      int first = along.length(shape) > 0 ? 0 : -1;
      for (int k = 1; k < along.length(shape); ++k) {
        if (along.at(x, i, j, k) > along.at(x, i, j, first)) first = k;
      }
      return first;
    }));
  }
}

TEST_P(TextReduce, TheLargestStateAndA16BitResult) {
  const TextAggregate powers(
      "T x", "double a, double b, double c, double d, double e, double f, double g, double h", "",
      "a = x; h = x * x;", "a += other.a; h += other.h;", "out = h / count - a + b + g;");
  const TestMatrix<half> x(device(), {300, 500, 1},
                           [](int i, int j) { return (i + j) % 2 * 4 - 2; });
  TestMatrix<half> by_row(device(), {300, 1});
  TestMatrix<half> by_column(device(), {1, 500});
  HL_ASSERT_OK(run(hl_functor_reduce_rows, powers.functor(), {c(by_row), c(x)}));
  HL_ASSERT_OK(run(hl_functor_reduce_cols, powers.functor(), {c(by_column), c(x)}));
  EXPECT_TRUE(by_row.is_all(4));
  EXPECT_TRUE(by_column.is_all(4));
}

TEST_P(TextReduce, LongSumsAreAccurateAndRepeatable) {
  constexpr int kLength = 1 << 23;
  const TextAggregate sum = sum_of("T x", "sum = x;");
  Random random(4);
  const auto x = uniform<float>(device(), {1, kLength}, random, 1, 2);
  double exact = 0;
  for (int j = 0; j < kLength; ++j) exact += x(0, j);
  for (const Along along : {Along{true}, Along{false}}) {
    const hl_view line = along.rows ? c(x) : hl_view{x.data(), kLength, 1, 1, HL_F32};
    std::vector<double> results;
    for (const int threads : {1, 2, 5}) {
      TestMatrix<float> out(device(), {1, 1});
      HL_ASSERT_OK(hl_set_threads(ctx(), threads));
      HL_ASSERT_OK(run(along.call(), sum.functor(), {c(out), line}));
      results.push_back(out.fetch()(0, 0));
    }
    EXPECT_NEAR(results[0], exact, 6 * epsilon<float>() * exact);
    EXPECT_THAT(results, testing::Each(results[0]));
  }
}

TEST_P(TextReduce, AColumnIsBroadcastAndBadCallsAreNamed) {
  const TextAggregate dot = sum_of("T a, T b", "sum = a * b;");
  const TestMatrix<float> a(device(), {3, 4}, [](int, int j) { return j; });
  const TestMatrix<float> b(device(), {3, 1}, [](int i, int) { return i + 1; });
  TestMatrix<float> out(device(), {3, 1});
  const auto rows = [&](const std::vector<hl_view>& views) {
    return run(hl_functor_reduce_rows, dot.functor(), views);
  };
  HL_ASSERT_OK(rows({c(out), c(a), c(b)}));
  EXPECT_TRUE(refused(rows({c(out), c(a)}), "operand_count is 2, but the functor takes 3"));
  EXPECT_TRUE(refused(rows({c(a), c(a), c(a)}), "out is 3 x 4"));
  EXPECT_TRUE(refused(rows({detail::block_of(c(a), 0, 0, 3, 1), c(a), c(a)}), "overlaps a"));
  EXPECT_TRUE(refused(rows({c(out), c(a), {a.data(), 3, 4, 4, HL_F16}}), "b is float16"));
  EXPECT_TRUE(refused(run(hl_functor_apply, dot.functor(), {c(out)}), "f is an aggregate"));
  const TextAggregate vast("T x", "T a, T b, T c, T d, T e, T f, T g, T h, T i", "", "", "", "");
  const TestMatrix<double> wide(device(), {3, 4});
  EXPECT_TRUE(refused(run(hl_functor_reduce_rows, vast.functor(), {c(out), c(wide)}),
                      "the state has 72 bytes where T is float64"));
  EXPECT_TRUE(out.is([](int i, int) { return 6 * (i + 1); }));
}

}  // namespace
}  // namespace hl::test
