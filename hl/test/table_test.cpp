// Each element-wise op and aggregate of the table, in each type, through C and through the classes.

#include "hl/test/c_support.h"
#include "hl/test/table_reference.h"

namespace hl::test {
namespace {

using detail::OpKind;
using harness::TableOp;
using reference::Real;

HL_TEST_ON_EACH_TARGET(Table);
HL_TEST_ON_EACH_DEVICE(TableParity);

// Quarters are exact in every type.
std::vector<double> scalars_for(const TableOp& op, Random& random, bool whole) {
  std::vector<double> scalars;
  for (const std::string& name : op.scalars) {
    const int least = name == "amount" ? 0 : -12;
    const double value = whole ? random.between(-2, 2) : random.between(least, 12) / 4.0;
    scalars.push_back(name == "correction" ? random.between(0, 1) : (random.one_in(6) ? 0 : value));
  }
  return scalars;
}

// Calls check(dtype, via, scalars, options) a few times for each type that the op takes.
template <class Check>
void for_each_setting(const TableOp& op, Random& random, Check check) {
  for (const hl_dtype dtype : {HL_F32, HL_F64, HL_F16, HL_BF16, HL_I32}) {
    if (dtype == HL_I32 && !op.takes_integers()) continue;
    for (const Via via : {Via::c, Via::classes, Via::c}) {
      parity::Options options;
      options.low = -4;
      options.high = 4;
      options.ulps = 5;
      options.floor = 0x1p-20;
      options.trials = 8;
      options.seed = random.bits();
      if (!testing::Test::HasFailure()) {
        check(dtype, via, scalars_for(op, random, dtype == HL_I32), options);
      }
    }
  }
}

TEST_P(TableParity, ElementwiseOpsMatchTheirFormulas) {
  Random random(1);
  for (const TableOp& op : harness::table_ops()) {
    if (!maps(op.kind) || op.is_activation() || op.takes_activation()) continue;
    const reference::Elementwise formula = reference::elementwise(op.name);
    for_each_setting(op, random, [&](hl_dtype dtype, Via via, auto scalars, auto options) {
      const auto exact = [&](parity::Values& values) {
        parity::Values given(values.begin() + 1, values.end());
        given.insert(given.end(), scalars.begin(), scalars.end());
        values[0] = formula(given);
      };
      EXPECT_TRUE(passes(
          check_layouts(table_subject(op.name, dtype, via, scalars, exact), targets(), options)));
    });
  }
}

TEST_P(TableParity, AggregatesMatchTheirFormulas) {
  Random random(2);
  for (const TableOp& op : harness::table_ops()) {
    if (!reduces(op.kind)) continue;
    for_each_setting(op, random, [&](hl_dtype dtype, Via via, auto scalars, auto options) {
      const auto exact = [&](parity::Values& values) {
        reference::Line line{{}, {}, {scalars.begin(), scalars.end()}, values[0]};
        for (size_t k = 1; k < values.size(); ++k) {
          (op.views.size() == 3 && k % 2 == 0 ? line.b : line.a).push_back(values[k]);
        }
        values[0] = reference::aggregate(op.name, line);
      };
      parity::Subject subject = table_subject(op.name, dtype, via, scalars, exact);
      subject.axis = op.kind == OpKind::whole    ? detail::Axis::whole
                     : op.kind == OpKind::by_row ? detail::Axis::row
                                                 : detail::Axis::column;
      subject.aggregate_broadcasts_column = true;
      if (random.one_in(2)) subject.operands[0].dtype = detail::compute_dtype(dtype);
      if (op.gives_index()) subject.operands[0].dtype = HL_I32;
      options.ulps = 16;
      EXPECT_TRUE(passes(check_layouts(subject, targets(), options)));
    });
  }
}

TEST_P(Table, WholeMatrixOfAnyLayout) {
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const Layout shape = trial < 4 ? Layout{trial + 2, 70001} : random.shape(300000);
    const Layout layout{shape.rows, shape.cols, random.between(1, 9), random.between(0, 7)};
    const int peak = random.between(0, shape.rows * shape.cols - 1);
    double total = 0;
    // The maximum is at `peak`, and again later.
    const TestMatrix<half> x(device(), layout, [&](int i, int j) {
      const int index = i * shape.cols + j;
      const int value = index == peak ? 5 : random.between(-4, index < peak ? 4 : 5);
      total += value;
      return value;
    });
    TestMatrix<float> sum(device(), {1, 1});
    TestMatrix<int> index(device(), {1, 1});
    HL_ASSERT_OK(hl_all_sum(ctx(), c(sum), c(x)));
    HL_ASSERT_OK(hl_all_argmax(ctx(), c(index), c(x)));
    ASSERT_TRUE(sum.is_all(total)) << layout;
    ASSERT_TRUE(index.is_all(peak)) << layout;
  }
}

TEST_P(Table, WholeSumsAreAccurateAndRepeatable) {
  Random random(4);
  for (const Layout layout : {Layout{3000, 1000}, {1000000, 3, 1}, {3, 1000000, 1}}) {
    Real total = 0;
    const TestMatrix<float> x(device(), layout, [&](int, int) {
      const auto value = static_cast<float>(random.uniform(1, 2));
      total += value;
      return value;
    });
    TestMatrix<float> sums(device(), {1, 2});
    for (const int i : {0, 1}) {
      HL_ASSERT_OK(hl_set_threads(ctx(), 1 + 5 * i));
      HL_ASSERT_OK(hl_all_sum(ctx(), detail::block_of(c(sums), 0, i, 1, 1), c(x)));
    }
    sums.fetch();
    EXPECT_EQ(sums(0, 0), sums(0, 1));
    EXPECT_LE(std::fabs(sums(0, 0) / total - 1), 4 * epsilon<float>()) << layout;
  }
}

TEST_P(Table, CopyConvertsBetweenAllTypes) {
  Random random(5);
  for_each_type([&](auto to) {
    for_each_type([&](auto from) {
      using To = decltype(to);
      const Layout shape = random.shape(3000);
      const auto x = uniform<decltype(from)>(device(), random.layout(shape.rows, shape.cols),
                                             random, -1000, 1000);
      TestMatrix<To> out(device(), random.layout(shape.rows, shape.cols));
      HL_ASSERT_OK(hl_copy(ctx(), c(out), c(x)));
      EXPECT_TRUE(out.is([&](int i, int j) { return static_cast<compute_t<To>>(x(i, j)); }));
    });
  });
}

TEST_P(Table, ConversionToIntSaturates) {
  const std::vector<double> values = {kNan, kInf, -kInf, 3e9, -3e9, -0x1p31, -2.9};
  TestMatrix<int> out(device(), {1, 7});
  const auto floats = row_of<float>(device(), values);
  const auto doubles = row_of<double>(device(), values);
  for (const hl_view& x : {c(floats), c(doubles)}) {
    HL_ASSERT_OK(hl_copy(ctx(), c(out), x));
    EXPECT_TRUE(out.is_row({0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN, INT32_MIN, -2}));
  }
  HL_ASSERT_OK(hl_fill(ctx(), c(out), 1e300));
  EXPECT_TRUE(out.is_all(INT32_MAX));
}

TEST_P(Table, ScalarArithmeticKeepsTheSignOfZero) {
  const auto zeros = row_of<float>(device(), {0.0, -0.0});
  TestMatrix<float> out(device(), {1, 2});
  const auto signs = [&] {
    out.fetch();
    return std::pair(std::signbit(out(0, 0)), std::signbit(out(0, 1)));
  };
  HL_ASSERT_OK(hl_negate(ctx(), c(out), c(zeros)));
  EXPECT_EQ(signs(), std::pair(true, false));
  HL_ASSERT_OK(hl_multiply_scalar(ctx(), c(out), c(zeros), 2));
  EXPECT_EQ(signs(), std::pair(false, true));
  HL_ASSERT_OK(hl_subtract_scalar(ctx(), c(out), c(zeros), 0));
  EXPECT_EQ(signs(), std::pair(false, true));
}

TEST_P(Table, ScaledSumIgnoresTheOldValueWhenBetaIsZero) {
  const TestMatrix<bfloat16> x(device(), {2, 4096}, [](int, int) { return 1; });
  TestMatrix<bfloat16> by_column(device(), {1, 4096});
  TestMatrix<float> by_row(device(), {2, 1});
  HL_ASSERT_OK(hl_col_sum_scaled(ctx(), c(by_column), c(x), 3, 0));
  HL_ASSERT_OK(hl_col_sum_scaled(ctx(), c(by_column), c(x), 1, 2));
  HL_ASSERT_OK(hl_row_sum_scaled(ctx(), c(by_row), c(x), 3, 0));
  EXPECT_TRUE(by_column.is_all(14));
  EXPECT_TRUE(by_row.is_all(3 * 4096));
}

TEST_P(Table, TransposeOfAnyShape) {
  Random random(6);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 50; ++trial) {
      const Layout shape = trial == 0 ? Layout{0, 3} : random.shape(trial < 3 ? 1100000 : 20000);
      const auto x = whole_numbers<T>(device(), random.layout(shape.rows, shape.cols), random, 120);
      TestMatrix<T> out(device(), random.layout(shape.cols, shape.rows));
      const hl_view views[] = {c(out), c(x)};
      call(*harness::find_table_op("transpose"), trial % 2 == 1 ? Via::classes : Via::c,
           device().context(), views, {});
      ASSERT_TRUE(out.is([&](int i, int j) { return x(j, i); }));
    }
  });
}

// The GPU has larger tiles for these, and moves 16-bit elements in pairs if all sizes are even.
TEST_P(Table, TransposeOfLargeMatrices) {
  Random random(7);
  for (const Layout shape :
       {Layout{2100, 2002}, {700002, 6}, {2, 2100002}, {1101, 999}, {3, 400000}}) {
    const auto x = whole_numbers<half>(device(), {shape.rows, shape.cols, 2}, random, 999);
    TestMatrix<half> out(device(), {shape.cols, shape.rows, 4, 2});
    HL_ASSERT_OK(hl_transpose(ctx(), c(out), c(x)));
    ASSERT_TRUE(out.is([&](int i, int j) { return x(j, i); }));
  }
}

}  // namespace
}  // namespace hl::test
