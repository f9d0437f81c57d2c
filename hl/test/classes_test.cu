#include <iomanip>
#include <thread>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

HL_TEST_ON_EACH_DEVICE(Classes);

static_assert(std::is_convertible_v<Matrix<float>&, Out> &&
              std::is_convertible_v<MatrixView<int>, Out>);
static_assert(!std::is_convertible_v<const Matrix<float>&, Out>);
static_assert(!std::is_convertible_v<MatrixView<const float>, Out>);
static_assert(!std::is_convertible_v<Array<char>&, In>);
static_assert(!std::is_assignable_v<MatrixView<float>, MatrixView<float>>,
              "row(0) = row(1) copies nothing");
static_assert(std::is_convertible_v<Vector<float>&, MatrixView<float>> &&
              std::is_convertible_v<const Matrix<float>&, MatrixView<const float>> &&
              !std::is_convertible_v<const Matrix<float>&, MatrixView<float>>);

template <class Third, class = void>
constexpr bool kIsAnOffset = false;
template <class Third>
constexpr bool kIsAnOffset<Third, decltype(rand_bernoulli(std::declval<Out>(), 1, Third{}))> = true;
static_assert(kIsAnOffset<int> && !kIsAnOffset<double>);
static_assert(std::is_nothrow_move_constructible_v<Matrix<float>> &&
              std::is_nothrow_move_constructible_v<Vector<float>>);

template <class T>
std::string printed(const T& value) {
  return detail::text(value);
}

TEST(DefaultDevice, IsOneContextForEachThread) {
  hl_context* first = Device().context();
  EXPECT_EQ(Matrix<float>(1, 1).device().context(), first);
  std::thread([&] {
    EXPECT_NE(Device().context(), first);
    const Device chosen("cpu");
    Device::set_default(chosen);
    EXPECT_EQ(Vector<float>(3).device().context(), chosen.context());
  }).join();
  EXPECT_EQ(Device().context(), first);
}

TEST(DefaultDevice, OutlivesItsThreadInAMatrix) {
  Matrix<float> kept(Device("cpu"));
  std::thread([&] { kept = Matrix<float>{{1, 2}}; }).join();
  kept *= 2;
  EXPECT_THAT(kept.to_host(), ElementsAre(2, 4));
}

TEST_P(Classes, MatricesAreValuesAndViewsShare) {
  const Device& on = device().context();
  Matrix<float> a({{1, 2, 3}, {4, 5, 6}}, on);
  Matrix<float> copy = a;
  fill(a.col(1), 0);
  a.row(1) += a.row(0);
  a.block(0, 1, 2, 2).row(0) *= 10;
  EXPECT_EQ(printed(a), "[[1, 0, 30],\n [5, 0, 9]]");
  EXPECT_THAT(copy.to_host(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(Matrix<float>(a.col_range(1, 2)).to_host(), ElementsAre(0, 30, 0, 9));

  const float* memory = a.data();
  copy = std::move(a);
  EXPECT_EQ(copy.data(), memory);
  EXPECT_TRUE(a.empty());  // NOLINT(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  a = copy;
  EXPECT_NE(a.data(), memory);
  EXPECT_EQ(a.at(1, 2), 9);
}

TEST_P(Classes, AViewKeepsTheMemoryAndNoMore) {
  const Device& on = device().context();
  {
    const MatrixView<double> row = Matrix<double>({{1, 2}, {3, 4}}, on).row(1);
    const Matrix<double> other(2, 2, on);
    EXPECT_EQ(on.memory_stats().bytes, 64U);
    EXPECT_THAT(row.to_host(), ElementsAre(3, 4));
  }
  EXPECT_EQ(on.memory_stats().bytes, 0U);
}

TEST_P(Classes, ResizingKeepsWhatFits) {
  const Device& on = device().context();
  Random random(1);
  Matrix<int> matrix(on);
  for (int trial = 0; trial < 50; ++trial) {
    fill(matrix, trial + 1);
    const MatrixDim old = matrix.dim();
    matrix.resize(random.between(0, 9), random.between(0, 9));
    const std::vector<int> values = matrix.to_host();
    for (int k = 0; k < matrix.size(); ++k) {
      const bool kept = k / matrix.cols() < old.rows && k % matrix.cols() < old.cols;
      ASSERT_EQ(values[k], kept ? trial + 1 : 0);
    }
  }
  Vector<half> vector({1, 2, 3}, on);
  vector.resize(4);
  EXPECT_EQ(printed(vector), "[1, 2, 3, 0]");
  vector.resize(4, Contents::zeros);
  EXPECT_EQ(printed(vector), "[0, 0, 0, 0]");
}

TEST_P(Classes, AFailedResizeLosesNothing) {
  Matrix<float> matrix({{1, 2}}, device().context());
  EXPECT_THAT(error_of([&] { matrix.resize(1 << 25, 1 << 25); }), HasSubstr("out of memory"));
  EXPECT_THAT(error_of([&] { matrix.resize(INT64_MAX, 4); }), HasSubstr("out of memory"));
  EXPECT_EQ(error_of([&] { matrix.resize(-1, 2); }), "hl::Matrix: rows is -1, which is negative");
  EXPECT_THAT(matrix.to_host(), ElementsAre(1, 2));
}

TEST_P(Classes, CopiesCrossDevices) {
  const Device cpu("cpu");
  const float padded[] = {1, 2, -1, 3, 4, -1};
  Matrix<float> a(3, 3, device().context());
  a.block(1, 1, 2, 2).copy_from_host(padded, 3);
  Matrix<float> on_cpu(a.row_range(1, 2), cpu);
  EXPECT_THAT(std::vector(on_cpu.data(), on_cpu.data() + 6), ElementsAre(0, 1, 2, 0, 3, 4));
  a.row(0).copy_from(on_cpu.row(1));
  EXPECT_THAT(Vector<float>(a.col(1), cpu).to_host(), ElementsAre(3, 1, 3));
  EXPECT_THAT(Vector<float>(a.row(1)).to_host(), ElementsAre(0, 1, 2));
  EXPECT_EQ(Matrix<float>(1, 1, {0}).at(0, 0), 0);
  float back[] = {9, 9, 9, 9, 9};
  a.col(2).copy_to_host(back, 2);
  EXPECT_THAT(back, ElementsAre(4, 9, 2, 9, 4));
}

struct Entry {
  int16_t row;
  char tag;
};

TEST_P(Classes, ArraysHoldAnyPlainData) {
  Array<Entry> entries({{1, 'a'}, {2, 'b'}}, device().context());
  entries.resize(3);
  const Array<Entry> on_cpu(entries, Device("cpu"));
  EXPECT_EQ(on_cpu.data()[1].tag, 'b');
  EXPECT_EQ(entries.at(2).row, 0);
  EXPECT_EQ(entries.segment(1, 2).to_host()[0].row, 2);
  EXPECT_EQ(printed(Array<char>({1, 2}, device().context())), "[1, 2]");
  EXPECT_EQ(detail::text(std::setw(2), Array<int>({1, 2}, device().context())), "[ 1,  2]");
}

TEST_P(Classes, AVectorIsARowUnlessOnlyAColumnFits) {
  const Device& on = device().context();
  Matrix<float> x({{1, 2}, {3, 4}}, on);
  Vector<float> v({10, 20}, on);
  x += v;
  x -= v.as_column();
  EXPECT_THAT(x.to_host(), ElementsAre(1, 12, -7, 4));
  row_sum(v, x);
  EXPECT_THAT(v.to_host(), ElementsAre(13, -3));
  EXPECT_EQ(all_dot(x.col(0), v), 34);
  copy(x.col(1), v);
  Array<int> winners(2, on);
  row_argmax(winners, x);
  col_sum(v, x);
  EXPECT_THAT(winners.to_host(), ElementsAre(1, 1));
  EXPECT_THAT(v.to_host(), ElementsAre(-6, 10));
  Vector<float> y(2, on);
  gemv(y, x, v);
  EXPECT_THAT(y.to_host(), ElementsAre(124, 12));
}

TEST_P(Classes, WholeMatrixResultsComeToTheHost) {
  const Device& on = device().context();
  Matrix<half> many(400, 400, on);
  fill(many, 1);
  EXPECT_EQ(all_sum(many), 160000);
  const Matrix<double> x({{1, 0x1p-40}, {7, 0}}, on);
  EXPECT_EQ(all_sum(x), 8 + 0x1p-40);
  EXPECT_EQ(all_argmax(x), 2);
  EXPECT_EQ(all_variance(x.col(0), 1), 18);
}

TEST_P(Classes, ProductsAndRandomFillsHaveDefaults) {
  const Device& on = device().context();
  const Matrix<float> a({{1, 2}, {3, 4}}, on);
  Matrix<float> out(2, 2, on);
  gemm(out, a, a);
  gemm(out, a, a, true, false, -1, 1);
  EXPECT_THAT(out.to_host(), ElementsAre(-3, -4, 1, 2));
  gemm_batched(out.row(0), a.row(0), a, 0, 0, 1, 0, 2, 2, 2, 0);
  EXPECT_THAT(out.to_host(), ElementsAre(7, 10, 15, 22));
  Vector<float> noise(40000, on);
  rand_normal(noise, 1);
  EXPECT_NEAR(all_variance(noise), 1, 0.03);
  rand_uniform(noise, 1);
  EXPECT_NEAR(all_mean(noise), 0.5, 0.01);
  rand_bernoulli(noise, 1, 0, 0.1);
  EXPECT_NEAR(all_mean(noise), 0.1, 0.01);
}

TEST_P(Classes, MistakesAreNamed) {
  const Device& on = device().context();
  Matrix<float> a(2, 3, on);
  EXPECT_EQ(error_of([&] { a.row(2); }), "hl::MatrixView: row 2 is outside the 2 that there are");
  EXPECT_THAT(error_of([&] { a.col_range(2, 2); }),
              HasSubstr("2 columns from 2 are not within the 3"));
  EXPECT_THAT(error_of([&] { a.block(0, INT64_MAX, 1, INT64_MAX); }), HasSubstr("are not within"));
  EXPECT_THAT(error_of([&] { a.at(0, -1); }), HasSubstr("column -1 is outside"));
  EXPECT_THAT(error_of([&] { a.copy_from_host({1, 2}); }), HasSubstr("2 values for 2 x 3"));
  EXPECT_THAT(error_of([&] { a.copy_from(Matrix<float>(3, 2, on)); }),
              HasSubstr("the source is 3 x 2"));
  EXPECT_THAT(error_of([&] { Matrix<float>({{1, 2}, {3}}, on); }), HasSubstr("row 1 has 1 values"));
  EXPECT_EQ(error_of([&] { a += Matrix<double>(2, 3, on); }),
            "hl_add: b is float64, but out is float32");
  EXPECT_THAT(error_of([&] { Vector<float>(a.row_range(0, 2)); }),
              HasSubstr("not one row or one column"));
  EXPECT_EQ(error_of([&] { all_dot(a.row(0), a.col(0)); }),
            "hl_all_dot: b is 2 x 1, which does not match 1 x 1");
  const Matrix<float> on_cpu(2, 3, Device("cpu"));
  EXPECT_EQ(error_of([&] { a += on_cpu; }),
            on_gpu() ? "hl_add: out is on cuda:0, but b is on cpu" : "no error");
  EXPECT_EQ(error_of([&] { hl::apply(binary::add{}, a, on_cpu); }),
            on_gpu() ? "hl::apply: view 1 is on cuda:0, but view 2 is on cpu" : "no error");
}

struct ScaleAndCount {
  template <class T>
  HL_HOST_DEVICE void operator()(T& y, int& positive, T x, T factor) const {
    y = x * factor;
    positive = y > 0 ? 1 : 0;
  }
};

TEST_P(Classes, AUsersFunctorRunsInTheMatricesContext) {
  const Device& on = device().context();
  on.set_profiling(true);
  const Matrix<float> x({{1, -2}, {3, 4}}, on);
  Matrix<float> y(2, 3, on);
  Matrix<int> positive(2, 2, on);
  hl::apply(ScaleAndCount{}, y.col_range(0, 2), positive, x, Vector<float>({2, 3}, on));
  EXPECT_THAT(y.to_host(), ElementsAre(2, -6, 0, 6, 12, 0));
  Vector<int> counts(2, on);
  reduce_columns(aggregate::sum{}, map::identity{}, saver::assign{}, counts, positive);
  EXPECT_THAT(counts.to_host(), ElementsAre(2, 1));
  Array<MeanVariance<float>> moments(2, on);
  reduce_rows(aggregate::mean_variance{}, map::identity{}, saver::assign{}, moments, x);
  EXPECT_EQ(moments.at(1).variance, 0.25);
  reduce_all(aggregate::max{}, map::multiply{}, saver::add{}, y.block(0, 2, 1, 1), x,
             y.col_range(0, 2));
  EXPECT_EQ(y.at(0, 2), 48);
  EXPECT_THAT(on.profile_table(), testing::ContainsRegex("hl::apply +1 "));
}

TEST_P(Classes, MatrixDimConvertsBothWays) {
  Matrix<float> a({{1, 2, 3}, {4, 5, 6}}, device().context());
  MatrixView<float> block = a.col_range(1, 2);
  const MatrixDim dim = block.dim();
  EXPECT_EQ(std::tuple(dim.rows, dim.cols, dim.stride), std::tuple(2, 2, 3));
  EXPECT_THAT(MatrixView<float>(block.data(), dim, a.device()).to_host(), ElementsAre(2, 3, 5, 6));
  EXPECT_EQ(dim_of(gpu_view(block.data(), dim)).stride, 3);
  EXPECT_THAT(error_of([&] { dim_of(cpu_view(a.data(), 1, 1, int64_t{1} << 31)); }),
              HasSubstr("ld is 2147483648"));
}

TEST_P(Classes, PartOfAVectorIsAMatrix) {
  Vector<int> all({0, 1, 2, 3, 4, 5, 6}, Device(name()));
  fill(all.matrix_at(1, 2, 3).col(1), 9);
  EXPECT_THAT(all.to_host(), ElementsAre(0, 1, 9, 3, 4, 9, 6));
  EXPECT_THAT(error_of([&] { all.matrix_at(2, 2, 3); }), HasSubstr("6 elements from 2 are not"));
  EXPECT_THAT(error_of([&] { all.matrix_at(0, -1, -1); }), HasSubstr("rows is -1"));
  EXPECT_THAT(error_of([&] { all.matrix_at(0, INT64_MAX, 2); }), HasSubstr("are not within"));
}

}  // namespace
}  // namespace hl::test
