// The row and column engines: every element once, whatever the shape, stride and alignment.

#include "hl/test/reduce_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Reduce);

// Right only if each element arrives once, with its own index.
struct WeightedByIndex {
  HL_HOST_DEVICE static int init() { return 0; }
  HL_HOST_DEVICE int operator()(int total, float x, int index) const {
    return total + static_cast<int>(x) * (index % 97 + 1);
  }
  HL_HOST_DEVICE static int merge(int a, int b) { return a + b; }
  HL_HOST_DEVICE static int finish(int total) { return total; }
};

double weighted_by_index(const std::vector<double>& values) {
  double total = 0;
  for (size_t k = 0; k < values.size(); ++k) total += values[k] * static_cast<double>(k % 97 + 1);
  return total;
}

TEST_P(Reduce, SumsAnyLayout) {
  for_each_type([&](auto element) {
    using T = decltype(element);
    Random random(1);
    for (int trial = 0; trial < 160; ++trial) {
      const Layout shape = random.shape(trial < 60 ? 100 : trial < 145 ? 20000 : 600000);
      const auto x = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random);
      cpu::set_threads(random.between(1, 5));
      for (const Along along : kAxes) {
        ASSERT_TRUE(along.reduce<T>(device(), aggregate::sum{}, x).is(along.each(x, sum_of)))
            << "trial " << trial << (along.rows ? ", rows of " : ", columns of ") << shape;
      }
    }
  });
}

TEST_P(Reduce, TwoInputsWithTheirOwnLayouts) {
  const auto check = [&](auto element) {
    using T = decltype(element);
    Random random(2);
    for (int trial = 0; trial < 100; ++trial) {
      const Layout shape = random.shape(trial < 90 ? 20000 : 400000);
      const auto a = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random, 3);
      const auto b = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random, 3);
      const TestMatrix<float> difference(device(), shape,
                                         [&](int i, int j) { return a(i, j) - b(i, j); });
      for (const Along along : kAxes) {
        TestMatrix<int> dst(device(), along.dst_layout(a));
        along.into(dst, WeightedByIndex{}, map::subtract{}, saver::assign{}, a, b);
        ASSERT_TRUE(dst.is(along.each(difference, weighted_by_index))) << shape;
      }
    }
  };
  check(float{});
  check(bfloat16{});
}

// Each width picks its own mix of kernel, threads a row and tail.
TEST_P(Reduce, EveryWidth) {
  const auto check = [&](auto element) {
    using T = decltype(element);
    constexpr int kRows = 3;
    constexpr int kWidest = 4100;
    Random random(3);
    const auto x = whole_numbers<T>(device(), {kRows, kWidest, 4}, random);
    TestMatrix<int> sums(device(), {kRows, kWidest});
    for (int cols = 1; cols <= kWidest; ++cols) {
      with_templates([&](auto on) {
        on.rows(WeightedByIndex{}, map::identity{}, saver::assign{}, kRows, cols,
                sums.data() + cols - 1, sums.ld(), x.data(), x.ld());
      });
    }
    double total = 0;
    EXPECT_TRUE(sums.is(
        [&](int i, int j) { return total = (j == 0 ? 0 : total) + x(i, j) * (j % 97 + 1); }));
  };
  check(float{});
  check(bfloat16{});
}

// Narrow packed matrices are folded; long rows and columns are split.
TEST_P(Reduce, ExtremeShapes) {
  Random random(4);
  std::vector<Layout> layouts = {{1, 2500003}, {7, 300000},   {3, 32768, 1}, {17, 32769},
                                 {65535, 3},   {65536, 5, 1}, {70000, 2},    {1000003, 1},
                                 {1500, 1031}, {30000, 33, 7}};
  for (int cols = 2; cols <= 66; ++cols) layouts.push_back({9000 + cols, cols, 0, cols % 2});
  for (const Layout layout : layouts) {
    const auto x = whole_numbers<float>(device(), layout, random);
    for (const Along along : kAxes) {
      ASSERT_TRUE(
          along.reduce<int>(device(), WeightedByIndex{}, x).is(along.each(x, weighted_by_index)))
          << layout;
    }
  }
}

TEST_P(Reduce, FixedSignatures) {
  const TestMatrix<float> a(device(), {3, 20, 12}, [](int, int j) { return j; });
  const TestMatrix<float> b(device(), {3, 20, 1}, [](int i, int) { return i; });
  TestMatrix<float> by_row(device(), {3, 1, 4});
  TestMatrix<float> by_column(device(), {1, 20});
  with_templates([&](auto on) {
    on.rows(aggregate::max{}, map::identity{}, saver::assign{}, 3, 20, by_row.data(), 5, a.data(),
            32);
    EXPECT_TRUE(by_row.is_all(19));
    on.rows(aggregate::sum{}, map::multiply{}, saver::assign{}, 3, 20, by_row.data(), 5, a.data(),
            32, b.data(), 21);
    EXPECT_TRUE(by_row.is([](int i, int) { return 190 * i; }));
    on.template rows<saver::add>(aggregate::sum{}, map::multiply{}, 3, 20, by_row.data(), 5,
                                 a.data(), 32, b.data(), 21);
    EXPECT_TRUE(by_row.is([](int i, int) { return 380 * i; }));
    on.columns(aggregate::sum{}, map::identity{}, saver::assign{}, 3, 20, by_column.data(),
               a.data(), 32);
    EXPECT_TRUE(by_column.is([](int, int j) { return 3 * j; }));
    on.columns(aggregate::sum{}, map::multiply{}, saver::add{}, 3, 20, by_column.data(), a.data(),
               32, b.data(), 21);
    EXPECT_TRUE(by_column.is([](int, int j) { return 6 * j; }));
  });
}

TEST_P(Reduce, ScaleIgnoresTheOldValueOnlyAtZero) {
  for (const Along along : kAxes) {
    const auto x = along.single<float>(device(), {1, 2, 3});
    TestMatrix<float> dst(device(), {1, 1});
    along.into(dst, aggregate::sum{}, map::identity{}, saver::scale{0, 2}, x);
    EXPECT_TRUE(dst.is_all(12));
    along.into(dst, aggregate::sum{}, map::identity{}, saver::scale{0.5, -2}, x);
    EXPECT_TRUE(dst.is_all(-6));
    TestMatrix<int> percent(device(), {1, 1});
    along.into(percent, aggregate::sum{}, map::identity{}, saver::scale{0, 100},
               along.single<float>(device(), {0.25, 0.5}));
    EXPECT_TRUE(percent.is_all(75));
  }
}

TEST_P(Reduce, SumsDoNotStall) {
  const TestMatrix<float> ones(device(), {20000000, 2}, constant(1));
  TestMatrix<float> sums(device(), {1, 2});
  reduce_columns(aggregate::sum{}, map::identity{}, saver::assign{}, sums.view(),
                 ones.const_view());
  EXPECT_TRUE(sums.is_all(20000000));
  with_templates([&](auto on) {
    on.rows(aggregate::sum{}, map::identity{}, saver::assign{}, 1, 40000000, sums.data(), 1,
            ones.data(), 40000000);
  });
  EXPECT_TRUE(sums.is_row({40000000, 20000000}));
}

// Equal values are the hard case: their rounding errors all lean one way.
TEST_P(Reduce, SumsErrLikePairwiseSummation) {
  for (const Layout layout : {Layout{1, 3000000}, {1000000, 3}, {700000, 3, 1}, {1700, 1700}}) {
    const TestMatrix<float> x(device(), layout, constant(0.1));
    for (const Along along : kAxes) {
      const int count = along.rows ? layout.cols : layout.rows;
      const double exact = double{0.1F} * count;
      EXPECT_TRUE(along.reduce<float>(device(), aggregate::sum{}, x)
                      .is_near(constant(exact), within(exact * 8 * epsilon<float>())));
    }
  }
}

TEST_P(Reduce, SixteenBitTypesAccumulateInFloat) {
  for (const Along along : kAxes) {
    const auto x =
        along.single<half>(device(), {32000, 32000, 32000, 32000, -32000, -32000, -32000, -32000});
    EXPECT_TRUE(along.reduce<half>(device(), aggregate::sum{}, x).is_all(0));
  }
}

TEST_P(Reduce, BitsDependOnNeitherThreadsNorAlignment) {
  for (const Layout shape :
       {Layout{1024, 50}, {20000, 50}, {5, 200001}, {9001, 301}, {300, 5000}}) {
    const auto make = [&](int before) {
      Random random(5);
      return uniform<float>(device(), {shape.rows, shape.cols, 0, before}, random, -1, 1);
    };
    const auto aligned = make(0);
    const auto shifted = make(3);
    for (const Along along : kAxes) {
      cpu::set_threads(1);
      auto first = along.reduce<float>(device(), aggregate::sum{}, aligned);
      first.fetch();
      for (const int threads : {1, 2, 6, 37}) {
        cpu::set_threads(threads);
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::sum{}, aligned).is(first)) << shape;
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::sum{}, shifted).is(first)) << shape;
      }
    }
  }
}

}  // namespace
}  // namespace hl::test
