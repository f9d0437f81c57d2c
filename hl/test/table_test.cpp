// Each element-wise op and aggregate of the table, in each type, through C and through the classes.

#include "hl/test/c_support.h"
#include "hl/test/table_reference.h"

namespace hl::test {
namespace {

using detail::OpKind;
using harness::TableOp;
using reference::Real;

HL_TEST_ON_EACH_TARGET(Table);

void call(const TableOp& op, bool via_class, const Device& device,
          const std::vector<hl_view>& views, const std::vector<double>& scalars) {
  if (!via_class) return detail::check(op.via_c(device.context(), views.data(), scalars.data()));
  std::vector<Out> operands;
  operands.reserve(views.size());
  for (const hl_view& view : views) operands.push_back(harness::as_operand(view, device));
  op.via_class(operands.data(), scalars.data());
}

// Quarters are exact in every type.
std::vector<double> scalars_for(const TableOp& op, Random& random, bool whole) {
  std::vector<double> scalars;
  for (const std::string& name : op.scalars) {
    const double value = whole ? random.between(-2, 2) : random.between(-12, 12) / 4.0;
    scalars.push_back(name == "correction" ? random.between(0, 1) : (random.one_in(6) ? 0 : value));
  }
  return scalars;
}

template <class T>
double any_value(Random& random) {
  const double specials[] = {kNan, kInf, -kInf, 0.0, -0.0};
  if (std::is_integral_v<T> || random.one_in(4)) return random.between(-2, 2);
  return random.one_in(10) ? specials[random.between(0, 4)] : random.uniform(-4, 4);
}

// `roundings` of the arithmetic, at the size of the result and its terms, and one of the store.
template <class Out>
testing::AssertionResult close(Out got, Real wanted, Real terms, double roundings) {
  const auto value = static_cast<Real>(static_cast<double>(got));
  const Real smallest = std::is_same_v<Out, half> ? 0x1p-24 : 0x1p-126;
  const Real allowed = roundings * epsilon<compute_t<Out>>() * (std::fabs(wanted) + terms) +
                       epsilon<Out>() / 2 * std::fabs(wanted) + smallest;
  const auto rounded = static_cast<double>(static_cast<Out>(static_cast<compute_t<Out>>(wanted)));
  if (value == rounded || (std::isnan(value) && std::isnan(wanted)) ||
      (std::isfinite(wanted) && std::fabs(value - wanted) <= allowed)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << value << " for " << wanted;
}

template <class T>
void check_elementwise(harness::Device& device, const TableOp& op, Random& random, int trial) {
  const Layout shape = random.shape(trial == 0 ? 12000 : 600);
  const auto value = [&](int, int) { return any_value<T>(random); };
  std::vector<TestMatrix<T>> operands;
  operands.emplace_back(device, random.layout(shape.rows, shape.cols), value);
  while (operands.size() < op.views.size()) {
    const Layout layout =
        random.layout(random.one_in(5) ? 1 : shape.rows, random.one_in(5) ? 1 : shape.cols);
    operands.push_back(random.one_in(6) ? operands[0] : TestMatrix<T>(device, layout, value));
  }
  std::vector<hl_view> views;
  std::transform(operands.begin(), operands.end(), std::back_inserter(views), c<T>);
  const std::vector<double> scalars = scalars_for(op, random, std::is_integral_v<T>);
  call(op, trial % 2 == 1, device.context(), views, scalars);

  const reference::Elementwise& expected = reference::elementwise(op.name);
  reference::Values values;
  ASSERT_TRUE(operands[0].all([&](int i, int j, T got) {
    values.clear();
    for (size_t k = 1; k < operands.size(); ++k) values.push_back(operands[k](i, j));
    values.insert(values.end(), scalars.begin(), scalars.end());
    return close(got, expected.formula(values), expected.terms, 5);
  })) << op.name
      << ", trial " << trial;
}

TEST_P(Table, ElementwiseOpsMatchTheirFormulas) {
  Random random(1);
  for (const TableOp& op : harness::table_ops()) {
    if (!maps(op.kind)) continue;
    for_each_type([&](auto element) {
      if (std::is_integral_v<decltype(element)> && !op.takes_integers()) return;
      for (int trial = 0; trial < 6 && !HasFailure(); ++trial) {
        check_elementwise<decltype(element)>(device(), op, random, trial);
      }
    });
  }
}

template <class T>
reference::Line line_of(OpKind kind, const std::vector<TestMatrix<T>>& inputs, Layout shape,
                        int row, int col) {
  reference::Line line{};
  const int last_row = kind == OpKind::by_row ? row + 1 : shape.rows;
  const int last_col = kind == OpKind::by_column ? col + 1 : shape.cols;
  for (int i = row; i < last_row; ++i) {
    for (int j = col; j < last_col; ++j) {
      line.a.push_back(inputs[0](i, j));
      if (inputs.size() > 1) line.b.push_back(inputs[1](i, j));
    }
  }
  return line;
}

// Whole numbers keep the sums exact, so that one element too many or too few shows.
template <class T, class Out>
void check_aggregate(harness::Device& device, const TableOp& op, Random& random, int trial) {
  Layout shape = random.shape(trial == 0 ? 40000 : 1500);
  if (trial == 1) (random.one_in(2) ? shape.rows : shape.cols) = 0;
  const int nan_rarity = trial == 2 ? shape.rows * shape.cols / 2 + 1 : INT32_MAX;
  const int spread = op.gives_index() ? 100 : 3;
  const auto value = [&](int, int) {
    return random.one_in(nan_rarity) ? kNan : random.between(-spread, spread);
  };
  std::vector<TestMatrix<T>> inputs;
  inputs.emplace_back(device, random.layout(shape.rows, shape.cols), value);
  if (op.views.size() > 2) {
    const Layout layout =
        random.layout(random.one_in(3) ? 1 : shape.rows, random.one_in(4) ? 1 : shape.cols);
    inputs.emplace(random.one_in(2) ? inputs.begin() : inputs.end(), device, layout, value);
  }
  TestMatrix<Out> out =
      whole_numbers<Out>(device,
                         random.layout(op.kind == OpKind::by_row ? shape.rows : 1,
                                       op.kind == OpKind::by_column ? shape.cols : 1),
                         random);
  const TestMatrix<Out> old = out;
  std::vector<hl_view> views = {c(out)};
  std::transform(inputs.begin(), inputs.end(), std::back_inserter(views), c<T>);
  const std::vector<double> scalars = scalars_for(op, random, false);
  call(op, trial % 2 == 1, device.context(), views, scalars);

  ASSERT_TRUE(out.all([&](int i, int j, Out got) {
    reference::Line line = line_of(op.kind, inputs, shape, i, j);
    line.scalars.assign(scalars.begin(), scalars.end());
    line.old = old(i, j);
    return close(got, reference::aggregate(op.name, line), 0, 16);
  })) << op.name
      << " of " << shape << ", " << typeid(T).name() << ", trial " << trial;
}

TEST_P(Table, AggregatesMatchTheirFormulas) {
  Random random(2);
  for (const TableOp& op : harness::table_ops()) {
    if (!reduces(op.kind)) continue;
    for_each_floating_type([&](auto element) {
      using T = decltype(element);
      for (int trial = 0; trial < 8 && !HasFailure(); ++trial) {
        if (op.gives_index()) {
          check_aggregate<T, int>(device(), op, random, trial);
        } else if (random.one_in(2)) {
          check_aggregate<T, compute_t<T>>(device(), op, random, trial);
        } else {
          check_aggregate<T, T>(device(), op, random, trial);
        }
      }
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
    EXPECT_TRUE(close(sums.stored(0, 0), total, 0, 4)) << layout;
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
      call(*harness::find_table_op("transpose"), trial % 2 == 1, device().context(), {c(out), c(x)},
           {});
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
