// What is refused, with which message, and that nothing is written first.

#include <set>

#include "hl/test/support.h"

namespace hl::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

HL_TEST_ON_EACH_TARGET(Refusal);

TEST_P(Refusal, BadArgumentsOfApply) {
  TestMatrix<float> a(device(), {3, 3}, [](int i, int j) { return 3 * i + j; });
  const auto old = a;
  const TestMatrix<float> b(device(), {3, 3});
  float* const out = a.data();
  with_templates([&](auto on) {
    const auto problem = [&](auto in, int rows, int cols, int lda, int ldb) {
      return error_of([&] { on.binary(binary::copy{}, out, in, rows, cols, lda, ldb); });
    };
    EXPECT_EQ(problem(b.data(), -1, 3, 3, 3),
              std::string(on_gpu() ? "hl_gpu" : "hl_cpu") +
                  "_apply_binary_op: dimM is -1, which is negative");
    EXPECT_THAT(problem(b.data(), 3, -2, 3, 3), HasSubstr("dimN is -2"));
    EXPECT_THAT(problem(b.data(), 3, 3, 2, 3), EndsWith("lda is 2, less than the row length of 3"));
    EXPECT_THAT(problem(b.data(), 3, 3, 3, -3), HasSubstr("ldb is -3"));
    EXPECT_THAT(problem(nullptr, 3, 3, 3, 3), EndsWith("B is null, but has shape 3 x 3"));
    EXPECT_THAT(
        problem(reinterpret_cast<float*>(reinterpret_cast<char*>(b.data()) + 1), 1, 1, 1, 1),
        HasSubstr("not aligned to its 4-byte type"));
    EXPECT_THAT(problem(out + 1, 3, 2, 3, 3),
                AllOf(HasSubstr("the output A"), HasSubstr("overlaps B")));
    EXPECT_THAT(error_of([&] { on.template binary<true>(binary::copy{}, out, out, 3, 3, 3, 3); }),
                HasSubstr("overlaps B"));
  });
  EXPECT_TRUE(a.is(old));
}

TEST_P(Refusal, BadArgumentsOfAggregates) {
  TestMatrix<float> a(device(), {3, 3}, [](int, int) { return 1; });
  TestMatrix<float> dst(device(), {3, 1}, [](int, int) { return 5; });
  with_templates([&](auto on) {
    const auto by_row = [&](int rows, auto to, int ld, int lda) {
      return error_of([&] {
        on.rows(aggregate::sum{}, map::identity{}, saver::assign{}, rows, 3, to, ld, a.data(), lda);
      });
    };
    EXPECT_THAT(by_row(-3, dst.data(), 1, 3), HasSubstr("_matrix_row_op: dimM is -3"));
    EXPECT_THAT(by_row(3, dst.data(), 0, 3), HasSubstr(": ld is 0"));
    EXPECT_THAT(by_row(3, dst.data(), 1, 2), HasSubstr(": lda is 2"));
    EXPECT_THAT(by_row(3, nullptr, 1, 3), HasSubstr("dst is null"));
    EXPECT_THAT(by_row(3, a.data() + 2, 3, 3), HasSubstr("overlaps A"));
  });
  EXPECT_EQ(error_of([&] {
              reduce_columns(aggregate::sum{}, map::identity{}, saver::assign{}, dst.view(),
                             a.view());
            }),
            "hl::reduce_columns: view 1 is 3 x 1, which does not match 1 x 3");
  EXPECT_TRUE(a.is_all(1));
  EXPECT_TRUE(dst.is_all(5));
}

struct TwoOutputs {
  HL_HOST_DEVICE void operator()(float& x, float& y, float z) const { x = y = z; }
};

TEST_P(Refusal, ViewsThatDoNotFit) {
  const TestMatrix<float> a(device(), {3, 4});
  const TestMatrix<float> b(device(), {2, 4});
  const TestMatrix<float> row(device(), {1, 4});
  const auto problem = [](View<float> out, View<float> in) {
    return error_of([&] { hl::apply(binary::copy{}, out, in); });
  };
  EXPECT_EQ(problem(a.view(), b.view()), "hl::apply: view 2 is 2 x 4, which does not match 3 x 4");
  EXPECT_EQ(problem(row.view(), a.view()),
            "hl::apply: view 1 is 1 x 4, which does not match 3 x 4");
  View<float> vast = a.view();
  vast.ld = int64_t{1} << 62;
  EXPECT_THAT(problem(vast, row.view()), HasSubstr("spans more than"));
  EXPECT_EQ(problem(cpu_view(a.data(), 3, 4), gpu_view(row.data(), 1, 4)),
            "hl::apply: view 1 is on the CPU, but view 2 is on the GPU");
  EXPECT_THAT(error_of([&] { hl::apply(TwoOutputs{}, a.view(), a.view(), row.view()); }),
              HasSubstr("overlaps view 2"));
}

TEST_P(Refusal, EmptyShapesAndUnusedStridesAreValid) {
  auto a = row_of<float>(device(), {1, 2, 3});
  float* const none = nullptr;
  with_templates([&](auto on) {
    on.binary(binary::copy{}, none, none, 0, 5, 5, 5);
    on.template binary<true>(binary::copy{}, none, none, 0, 5, 5, 5);
    on.template binary<false, true>(binary::copy{}, none, none, 5, 0, 0, 1);
    on.rows(aggregate::sum{}, map::identity{}, saver::assign{}, 0, 5, none, 1, none, 5);
    on.columns(aggregate::sum{}, map::identity{}, saver::assign{}, 5, 0, none, none, 0);
    on.unary(unary::square{}, a.data(), 1, 3, 0);
  });
  EXPECT_TRUE(a.is_row({1, 4, 9}));
}

TEST_P(Refusal, ColumnBlocksOfOneMatrixDoNotOverlap) {
  TestMatrix<float> a(device(), {50, 42}, [](int i, int j) { return 100 * i + j; });
  with_templates(
      [&](auto on) { on.binary(binary::copy{}, a.data() + 21, a.data(), 50, 21, 42, 42); });
  EXPECT_TRUE(a.is([](int i, int j) { return 100 * i + j % 21; }));
}

TEST(Overlap, AgreesWithListingEveryElement) {
  Random random(1);
  std::vector<float> memory(200);
  for (int trial = 0; trial < 20000; ++trial) {
    const int rows = random.between(1, 5);
    const int cols = random.between(1, 4);
    const auto any_view = [&](int view_rows, int view_cols) {
      return cpu_view(&memory[random.between(0, 25)], view_rows, view_cols,
                      view_cols + random.between(0, 7));
    };
    const View<float> out = any_view(rows, cols);
    const View<float> in = any_view(random.one_in(5) ? 1 : rows, random.one_in(5) ? 1 : cols);
    const auto elements = [](const View<float>& view) {
      std::set<float*> all;
      for (int k = 0; k < view.rows * view.cols; ++k) {
        all.insert(view.data + k / view.cols * view.ld + k % view.cols);
      }
      return all;
    };
    std::set<float*> both = elements(out);
    both.merge(elements(in));
    const bool shared = both.size() < elements(out).size() + elements(in).size();
    const bool refused = error_of([&] { hl::apply(binary::copy{}, out, in); }) != "no error";
    ASSERT_EQ(refused, shared && elements(out) != elements(in)) << "trial " << trial;
  }
}

TEST(NoGpu, CallsFailClearly) {
  if (gpu::available()) GTEST_SKIP() << "there is a GPU";
  float x = 0;
  EXPECT_THAT(error_of([&] { hl::apply(unary::square{}, gpu_view(&x, 1, 1)); }),
              StartsWith("hl::apply: "));
  EXPECT_THAT(error_of(gpu::synchronize), StartsWith("hl::gpu::synchronize: "));
}

}  // namespace
}  // namespace hl::test
