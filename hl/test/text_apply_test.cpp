// Element-wise functors from text: the kernels, and the rules that compiled functors follow too.

#include <thread>

#include "hl/test/text_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using detail::block_of;
using testing::HasSubstr;

HL_TEST_ON_EACH_TEXT_KERNEL(TextApply);
HL_TEST_ON_EACH_TEXT_DEVICE(TextRules);

TEST_P(TextApply, AnyShapeStrideAndBroadcastInEachType) {
  const TextFunctor f("T& sum, T& least, T a, const T& b",
                      "sum = sum + p[0] * a - b; least = min(a, b);");
  Random random(1);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 40; ++trial) {
      const Layout shape = trial == 0 ? Layout{3, 0} : random.shape(trial < 4 ? 300000 : 9000);
      const auto matrix = [&](bool may_broadcast) {
        const auto side = [&](int full) { return may_broadcast && random.one_in(3) ? 1 : full; };
        return whole_numbers<T>(device(), random.layout(side(shape.rows), side(shape.cols)),
                                random);
      };
      auto sum = matrix(false);
      const auto old = sum;
      auto least = matrix(false);
      const auto a = matrix(true);
      const auto b = matrix(true);
      HL_ASSERT_OK(apply(f, {c(sum), c(least), c(a), c(b)}, {3}));
      ASSERT_TRUE(sum.is([&](int i, int j) { return old(i, j) + 3 * a(i, j) - b(i, j); }));
      ASSERT_TRUE(least.is([&](int i, int j) { return std::min(a(i, j), b(i, j)); }));
    }
  });
}

TEST_P(TextApply, InPlaceEqualsOutOfPlaceWhereverAnElementIs) {
  const TextFunctor f("T& y, T x", "y = 0; y += p[0] > 0 ? x * p[0] + tanh(x) * x : x;");
  for (const Layout layout : {Layout{1, 2999, 0, 1}, {67, 45, 3}, {300, 7}}) {
    TestMatrix<float> x(device(), layout, [](int i, int j) { return (i + j) % 2 * 0.3 + 0.71; });
    TestMatrix<float> y(device(), layout);
    HL_ASSERT_OK(apply(f, {c(y), c(x)}, {1.37}));
    HL_ASSERT_OK(apply(f, {c(x), c(x)}, {1.37}));
    y.fetch();
    EXPECT_NEAR(y(0, 0), 0.71 * 1.37 + std::tanh(0.71) * 0.71, 1e-6);
    EXPECT_TRUE(y.is([&](int i, int j) { return y(0, (i + j) % 2); }));
    EXPECT_TRUE(x.is(y));
  }
}

TEST_P(TextApply, AllReferencesMayBeBroadcastButNotChanged) {
  const TextFunctor f("T& a, T& b", "a += b; if (p[0] != 0) b = 5;");
  TestMatrix<float> a(device(), {50, 70}, [](int i, int) { return i; });
  TestMatrix<float> row(device(), {1, 70}, [](int, int j) { return 100 * j; });
  HL_ASSERT_OK(apply(f, {c(a), c(row)}, {0}));
  EXPECT_TRUE(a.is([](int i, int j) { return i + 100 * j; }));
  EXPECT_TRUE(refused(apply(f, {c(a), c(row)}, {1}), "hl_functor_apply: the functor changed b"));
  EXPECT_TRUE(row.is([](int, int j) { return 100 * j; }));
  // The one that is left alone is not stored over the other.
  HL_ASSERT_OK(apply(TextFunctor("T& a, T& b", "a = 3;"), {c(a), c(a)}));
  EXPECT_TRUE(a.is_all(3));
}

TEST_P(TextApply, SixteenBitTypesRoundToNearestEven) {
  const TextFunctor copy("T& a, T b", "a = b;");
  const auto x = row_of<float>(device(), {1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 1 + 0x3p-11, 0x1p-24,
                                          0x3p-25, 65520, -kInf, kNan, 0x1p-130});
  const auto round_trip = [&](auto element) {
    TestMatrix<decltype(element)> narrow(device(), {1, x.cols()});
    TestMatrix<float> wide(device(), {1, x.cols()});
    HL_ASSERT_OK(apply(copy, {c(narrow), c(x)}));
    HL_ASSERT_OK(apply(copy, {c(wide), c(narrow)}));
    EXPECT_TRUE(narrow.is(x));
    EXPECT_TRUE(wide.is(narrow));
  };
  round_trip(half{});
  round_trip(bfloat16{});
}

TEST_P(TextRules, SixteenOperandsAndSixtyFourScalars) {
  std::string parameters = "T& x0";
  std::string body = "x0 = 0; for (int i = 0; i < 64; ++i) x0 += p[i];";
  std::vector<TestMatrix<double>> matrices;
  std::vector<hl_view> views;
  for (int k = 0; k < 16; ++k) {
    views.push_back(c(matrices.emplace_back(device(), Layout{5, 9, k},
                                            [&](int i, int j) { return k * (i + j); })));
    if (k > 0) parameters += detail::text(", T x", k);
    if (k > 0) body += detail::text("x0 += x", k, ';');
  }
  HL_ASSERT_OK(apply(TextFunctor(parameters, body), views, std::vector(64, 0.5)));
  EXPECT_TRUE(matrices[0].is([](int i, int j) { return 32 + 120 * (i + j); }));
}

TEST_P(TextRules, ParametersMayNameTheirTypes) {
  const TextFunctor f("int& code, T& y, T x, int mask, double scale",
                      "y = mask ? x * scale : -1; code = mask * 2;");
  const auto x = row_of<bfloat16>(device(), {1, 2, 3});
  const auto mask = row_of<int>(device(), {1 << 29, 0, 1});
  const auto scale = row_of<double>(device(), {0.5});
  TestMatrix<int> code(device(), {1, 3});
  TestMatrix<float> y(device(), {1, 3});
  HL_ASSERT_OK(apply(f, {c(code), c(y), c(x), c(mask), c(scale)}));
  EXPECT_TRUE(y.is_row({0.5, -1, 1.5}));
  EXPECT_TRUE(code.is_row({1 << 30, 0, 2}));
  EXPECT_TRUE(refused(apply(f, {c(code), c(y), c(x), c(x), c(scale)}),
                      "mask is bfloat16, but is declared as int32"));
  EXPECT_TRUE(refused(apply(f, {c(code), c(y), c(scale), c(mask), c(scale)}),
                      "x is float64, but y is float32, and both are declared as T"));
}

TEST_P(TextRules, WithoutATTheScalarsHaveTheWidestType) {
  const auto x = row_of<float>(device(), {0.2, 0.7});
  TestMatrix<int> above(device(), {1, 2});
  const TextFunctor f("int& y, float x", "y = x > p[0x1];");
  HL_ASSERT_OK(apply(f, {c(above), c(x)}, {0, 0.5}));
  EXPECT_TRUE(above.is_row({0, 1}));
  EXPECT_TRUE(refused(apply(f, {c(above), c(x)}, {0}), "the functor reads p[1]"));
}

TEST_P(TextRules, BadCallsAreNamedAndWriteNothing) {
  const TextFunctor f("T& y, T x", "y = p[1] * x;");
  TestMatrix<float> y(device(), {4, 4}, [](int, int) { return 7; });
  const TestMatrix<float> x(device(), {4, 4});
  const std::vector<double> p = {1, 2};
  EXPECT_TRUE(refused(apply(f, {c(y)}, p), "operand_count is 1, but the functor takes 2"));
  EXPECT_TRUE(refused(apply(f, {c(y), c(x)}, {1}), "p_count is 1, but the functor reads p[1]"));
  EXPECT_TRUE(refused(apply(f, {c(y), c(x)}, std::vector(65, 0.0)), "p_count is 65"));
  EXPECT_TRUE(refused(apply(f, {c(y), block_of(c(x), 0, 0, 3, 4)}, p), "x is 3 x 4"));
  EXPECT_TRUE(refused(apply(f, {block_of(c(y), 0, 0, 1, 4), c(x)}, p), "y is 1 x 4"));
  EXPECT_TRUE(
      refused(apply(f, {block_of(c(y), 0, 0, 4, 3), block_of(c(y), 0, 1, 4, 3)}, p), "overlaps x"));
  EXPECT_TRUE(refused(apply(f, {c(y), {nullptr, 4, 4, 4, HL_F32}}, p), "x is null"));
  EXPECT_TRUE(refused(apply(f, {c(y), {x.data(), 4, 4, 3, HL_F32}}, p), "x.ld is 3"));
  EXPECT_TRUE(refused(hl_functor_apply(ctx(), nullptr, nullptr, 0, nullptr, 0), "f is null"));
  EXPECT_TRUE(
      refused(hl_functor_apply(ctx(), f.functor(), nullptr, 2, p.data(), 2), "operands is null"));
  EXPECT_TRUE(refused(run(hl_functor_reduce_rows, f.functor(), {c(y), c(x)}, p), "no aggregate"));
  EXPECT_TRUE(y.is_all(7));
}

TEST_P(TextRules, ClassesTakeVectorsAndRefuseConstOutputs) {
  const Device& on = device().context();
  const TextFunctor shift("T& y, T x, T bias", "y = p[0] * x + bias;");
  const Matrix<float> x({{1, 2}, {3, 4}}, on);
  Matrix<float> y(2, 2, on);
  shift.with({10})(y, x, Vector<float>({1, 2}, on));
  EXPECT_EQ(y.to_host(), (std::vector<float>{11, 22, 31, 42}));
  shift.with({2})(y.col(1), x.col(0), Vector<float>({5, 6}, on));
  EXPECT_EQ(y.to_host(), (std::vector<float>{11, 7, 31, 12}));
  EXPECT_THAT(error_of([&] { shift.with({1})(x, y, y); }), HasSubstr("y is const"));
  EXPECT_THAT(error_of([&] { shift.with({1})(y, x); }), HasSubstr("the functor takes 3"));
}

TEST_P(TextRules, ARecordingOutlivesItsFunctor) {
  const Device& on = device().context();
  Vector<float> x({1, 2, 3}, on);
  Vector<float> total(1, on);
  const Recording step(on, [&] {
    TextFunctor("T& first_recorded, T x", "first_recorded = x * p[0];").with({2})(x, x);
    TextAggregate("T x", "T s", "", "s = x;", "s += other.s;", "out += s;").reduce_rows(total, x);
  });
  step.replay();
  step.replay();
  EXPECT_EQ(x.to_host(), (std::vector<float>{8, 16, 24}));
  EXPECT_EQ(total.at(0), 12 + 24 + 48);
}

TEST_P(TextRules, ThreadsShareAFunctorFromItsFirstCompile) {
  const TextFunctor f("T& shared_by_threads, T x", "shared_by_threads = x + p[0];");
  const std::string name = device().context().name();
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (int own = 1; own <= 6; ++own) {
    threads.emplace_back([&, own] {
      Vector<int> x(1000, own % 2 == 0 ? Device(name) : device().context());
      for (int i = 0; i < 50; ++i) f.with({1.0 * own})(x, x);
      EXPECT_EQ(x.to_host(), std::vector(1000, 50 * own));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(TextRules, CallsAreProfiled) {
  const Device& on = device().context();
  Vector<float> x(1 << 20, on);
  const TextFunctor f("T& a", "a = 1;");
  f(x);
  on.set_profiling(true);
  f(x);
  f(x);
  hl_profile_row row{};
  size_t count = 0;
  HL_ASSERT_OK(hl_profile_read(ctx(), &row, 1, &count));
  EXPECT_STREQ(row.name, "hl_functor_apply");
  EXPECT_EQ(row.calls, 2U);
  EXPECT_EQ(row.bytes, 8 << 20);
  EXPECT_GT(row.seconds, 0);
}

}  // namespace
}  // namespace hl::test
