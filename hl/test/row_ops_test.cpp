// Softmax, the norms and cross-entropy, through C and the classes. row_map_test has the engine.

#include <hl_matrix.h>

#include <variant>

#include "hl/test/c_support.h"
#include "hl/test/row_reference.h"

namespace hl::test {
namespace {

using detail::block_of;
using harness::Extent;
using harness::TableOp;
using testing::ElementsAre;

HL_TEST_ON_EACH_TARGET(RowOps);
HL_TEST_ON_EACH_DEVICE(RowOpsOnce);

std::vector<const TableOp*> row_ops() {
  std::vector<const TableOp*> ops;
  for (const TableOp& op : harness::table_ops()) {
    if (op.kind == detail::OpKind::row_map || op.kind == detail::OpKind::cross_entropy)
      ops.push_back(&op);
  }
  return ops;
}

// A call of a row op on random operands, in random layouts.
class RandomCall {
 public:
  RandomCall(harness::Device& device, const TableOp& op, hl_dtype dtype, Layout shape,
             Random& random, double offset = 0)
      : device_(device), op_(op), dtype_(dtype), shape_(shape), scalars_(op.valid_scalars()) {
    const bool packed = random.one_in(3);
    for (size_t k = 0; k < op.views.size(); ++k) {
      const harness::ViewFacts& facts = op.facts[k];
      const hl_view view = harness::view_of(facts.extent, {shape.rows, shape.cols, 1},
                                            facts.dtype(dtype, random.one_in(2)));
      Layout layout{static_cast<int>(view.rows), static_cast<int>(view.cols)};
      if (!packed) layout = random.layout(layout.rows, layout.cols);
      const double centre = op.views[k] == "x" || op.views[k] == "logits" ? offset : 0;
      detail::with_type(view.dtype, [&](auto element) {
        using T = decltype(element);
        if (static_cast<int>(k) < op.outputs) {
          matrices_.emplace_back(TestMatrix<T>(device, layout));
        } else if (view.dtype == HL_I32) {
          matrices_.emplace_back(TestMatrix<T>(device, layout, [&](int, int) {
            return random.one_in(5) ? -100 : random.between(0, shape.cols - 1);
          }));
        } else {
          matrices_.emplace_back(uniform<T>(device, layout, random, centre - 3, centre + 3));
        }
      });
      views_.push_back(std::visit([](const auto& matrix) { return c(matrix); }, matrices_.back()));
    }
  }

  testing::AssertionResult is_right(Via via) {
    call(op_, via, device_.context(), views_.data(), scalars_);
    return matches_reference(0);
  }

  // With the first output on top of an input of its shape.
  testing::AssertionResult is_right_in_place(Random& random) {
    size_t input = 0;
    for (size_t k = op_.outputs; k < views_.size() && op_.facts[0].extent == Extent::matrix; ++k) {
      if (op_.facts[k].extent == Extent::matrix && (input == 0 || random.one_in(2))) input = k;
    }
    views_[0] = views_[input];
    call(op_, Via::c, device_.context(), views_.data(), scalars_);
    return matches_reference(input);
  }

 private:
  using AnyMatrix = std::variant<TestMatrix<float>, TestMatrix<double>, TestMatrix<half>,
                                 TestMatrix<bfloat16>, TestMatrix<int>>;

  std::vector<std::vector<reference::Sized>> expected() const {
    std::vector<std::vector<reference::Sized>> outputs(op_.outputs);
    for (int i = 0; i < shape_.rows; ++i) {
      reference::RowInputs inputs;
      for (size_t k = op_.outputs; k < views_.size(); ++k) {
        std::vector<long double>& row = inputs[op_.views[k]];
        std::visit(
            [&](const auto& matrix) {
              for (int j = 0; j < matrix.cols(); ++j) row.push_back(matrix(i, j));
            },
            matrices_[k]);
      }
      const reference::RowOutputs found =
          reference::row_op(op_.name, inputs, scalars_.empty() ? 0 : scalars_[0]);
      for (int k = 0; k < op_.outputs; ++k) {
        const std::vector<reference::Sized>& row = found.at(op_.views[k]);
        if (i == 0 || op_.facts[k].extent != Extent::per_column) {
          outputs[k].insert(outputs[k].end(), row.begin(), row.end());
          continue;
        }
        for (size_t j = 0; j < row.size(); ++j) {
          outputs[k][j] = {outputs[k][j].value + row[j].value, outputs[k][j].size + row[j].size};
        }
      }
    }
    return outputs;
  }

  testing::AssertionResult matches_reference(size_t first_output) {
    const auto outputs = expected();
    const double computed = dtype_ == HL_F64 ? epsilon<double>() : epsilon<float>();
    for (int k = 0; k < op_.outputs; ++k) {
      const auto check = [&](auto& matrix) {
        using T = std::remove_pointer_t<decltype(matrix.data())>;
        const auto at = [&](int i, int j) { return outputs[k][int64_t{i} * matrix.cols() + j]; };
        const double least = std::is_same_v<T, half> ? 0x1p-24 : 0;
        return matrix.is_near([&](int i, int j) { return at(i, j).value; },
                              [&](int i, int j) {
                                return std::abs(at(i, j).value) * epsilon<T>() / 2 +
                                       6 * computed * at(i, j).size + least;
                              });
      };
      testing::AssertionResult verdict = std::visit(check, matrices_[k == 0 ? first_output : k]);
      if (!verdict)
        return verdict << ", " << op_.views[k] << " of " << op_.name << " on " << shape_;
    }
    return testing::AssertionSuccess();
  }

  harness::Device& device_;
  const TableOp& op_;
  hl_dtype dtype_;
  Layout shape_;
  std::vector<double> scalars_;
  std::vector<AnyMatrix> matrices_;
  std::vector<hl_view> views_;
};

TEST_P(RowOps, MatchTheirFormulasOnAnyShapeAndLayout) {
  Random random(1);
  for (const TableOp* op : row_ops()) {
    for (const hl_dtype dtype : kFloatingTypes) {
      for (int trial = 0; trial < 8; ++trial) {
        RandomCall call(device(), *op, dtype, random.shape(trial < 7 ? 4000 : 70000), random);
        ASSERT_TRUE(trial % 4 == 2 ? call.is_right_in_place(random)
                                   : call.is_right(trial % 2 == 0 ? Via::c : Via::classes));
      }
    }
  }
}

// Each op meets each type and each remainder of a block.
TEST_P(RowOpsOnce, MatchTheirFormulasAtEveryWidth) {
  Random random(2);
  const std::vector<const TableOp*> ops = row_ops();
  for (int cols = 1; cols <= 4100; ++cols) {
    const TableOp& op = *ops[(cols + cols / 48) % ops.size()];
    RandomCall call(device(), op, kFloatingTypes[random.between(0, 3)], {cols < 200 ? 17 : 2, cols},
                    random);
    ASSERT_TRUE(call.is_right(Via::c));
  }
}

TEST_P(RowOpsOnce, MatchTheirFormulasOnLargeMatrices) {
  Random random(3);
  const std::vector<Layout> shapes = {
      {300000, 3}, {30000, 33}, {1100, 1000}, {19, 50257}, {3, 300001}};
  for (const TableOp* op : row_ops()) {
    for (int i = 0; i < 2; ++i) {
      RandomCall call(device(), *op, kFloatingTypes[random.between(0, 3)],
                      shapes[random.between(0, 4)], random);
      ASSERT_TRUE(call.is_right(Via::c));
    }
  }
}

TEST_P(RowOps, ALargeCommonOffsetCostsNoAccuracy) {
  Random random(4);
  for (const TableOp* op : row_ops()) {
    for (const Layout shape : {Layout{20, 5}, {3, 1001}, {1, 70001}}) {
      ASSERT_TRUE(RandomCall(device(), *op, HL_F32, shape, random, 1e5).is_right(Via::c));
    }
  }
}

TEST_P(RowOps, SoftmaxOfEqualValuesAtEveryWidth) {
  constexpr int kMostCols = 4100;
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    const TestMatrix<T> x(device(), {1, 2 * kMostCols}, [](int, int) { return 0; });
    const harness::Buffer<T> y(device(), 2 * kMostCols);
    for (int cols = 1; cols <= kMostCols; ++cols) {
      HL_ASSERT_OK(
          hl_softmax(ctx(), c_view(y.view(2, cols)), {x.data(), 2, cols, cols, dtype_of<T>}));
      const std::vector<T> got = y.to_host();
      ASSERT_NEAR(static_cast<double>(got[0]) * cols, 1, 2 * epsilon<T>()) << cols;
      ASSERT_EQ(std::count(got.begin(), got.begin() + 2 * cols, got[0]), 2 * cols) << cols;
    }
  });
}

TEST_P(RowOps, MaskedSoftmax) {
  for (const int masked : {2, 2048, 300000}) {
    const TestMatrix<float> x(device(), {4, masked + 1}, [&](int i, int j) {
      if (i == 1 || (i == 0 && j < masked)) return -kInf;
      return i == 0 || j != 1 ? 0 : (i == 2 ? kNan : kInf);
    });
    TestMatrix<float> y(device(), {4, masked + 1});
    HL_ASSERT_OK(hl_softmax(ctx(), c(y), c(x)));
    EXPECT_TRUE(y.is([&](int i, int j) { return i > 0 ? kNan : (j == masked ? 1 : 0); }));
    HL_ASSERT_OK(hl_log_softmax(ctx(), c(y), c(x)));
    EXPECT_TRUE(y.is([&](int i, int j) { return i > 0 ? kNan : (j == masked ? 0 : -kInf); }));
    const TestMatrix<int> labels(device(), {4, 1},
                                 [&](int i, int) { return i == 3 ? -1 : masked; });
    TestMatrix<float> loss(device(), {4, 1});
    HL_ASSERT_OK(hl_softmax_cross_entropy(ctx(), c(loss), c(x), c(labels), -1));
    EXPECT_TRUE(loss.is([](int i, int) { return i == 0 || i == 3 ? 0 : kNan; }));
  }
}

TEST_P(RowOps, SoftmaxReachesSubnormals) {
  const auto x = row_of<float>(device(), {0, -100, -3e38});
  TestMatrix<float> y(device(), {1, 3});
  HL_ASSERT_OK(hl_softmax(ctx(), c(y), c(x)));
  EXPECT_TRUE(y.is_row({1, std::exp(-100.0), 0}));
}

TEST_P(RowOps, VarianceDoesNotCancel) {
  const auto x = row_of<float>(device(), {40000, 40001, 40002, 40003});
  const auto one = row_of<float>(device(), {1});
  const auto zero = row_of<float>(device(), {0});
  TestMatrix<float> y(device(), {1, 4});
  for (const double eps : {1e-5, 0.0}) {
    HL_ASSERT_OK(hl_layer_norm(ctx(), c(y), c(x), c(one), c(zero), eps));
    EXPECT_TRUE(y.is_near([&](int, int j) { return (j - 1.5) / std::sqrt(1.25 + eps); },
                          [](int, int) { return 3e-7; }));
  }
}

TEST_P(RowOps, RowsWithoutSpreadGiveBeta) {
  const auto one = row_of<float>(device(), {1});
  for (const int cols : {1, 3, 7, 1000, 70001}) {
    const TestMatrix<float> x(device(), {3, cols}, [](int i, int) { return i * 12345.678; });
    TestMatrix<float> y(device(), {3, cols});
    HL_ASSERT_OK(hl_layer_norm(ctx(), c(y), c(x), c(one), c(one), 1e-5));
    EXPECT_TRUE(y.is_all(1));
  }
}

TEST_P(RowOps, NormalizeDividesAShortRowByEps) {
  const TestMatrix<double> x(device(), {2, 2}, [](int i, int j) { return i * (3 + j); });
  const auto dy = row_of<double>(device(), {8, -16});
  TestMatrix<double> out(device(), {2, 2});
  HL_ASSERT_OK(hl_normalize(ctx(), c(out), c(x), 8));
  EXPECT_TRUE(out.is([&](int i, int j) { return x(i, j) / 8; }));
  HL_ASSERT_OK(hl_normalize_backward(ctx(), c(out), c(dy), c(x), 8));
  EXPECT_TRUE(out.is_row({1, -2}));
}

// The loss is the sum of dy * y. Each backward op names its parameters after the forward op's.
TEST_P(RowOpsOnce, GradientsMatchFiniteDifferences) {
  constexpr double kStep = 1e-5;
  constexpr int kRows = 3;
  constexpr int kCols = 5;
  Random random(5);
  for (const TableOp* forward : row_ops()) {
    const TableOp* backward = harness::find_table_op(forward->name + "_backward");
    if (backward == nullptr) continue;
    const TestMatrix<int> labels(device(), {kRows, 1},
                                 [](int i, int) { return i == 1 ? -100 : i; });
    std::map<std::string, TestMatrix<double>> named;
    const auto run = [&](const TableOp& op) {
      std::vector<hl_view> views;
      for (size_t k = 0; k < op.views.size(); ++k) {
        const hl_view shape = harness::view_of(op.facts[k].extent, {kRows, kCols, 1}, HL_F64);
        const Layout layout{static_cast<int>(shape.rows), static_cast<int>(shape.cols)};
        const auto at =
            named.try_emplace(op.views[k], uniform<double>(device(), layout, random, -2, 2)).first;
        views.push_back(op.views[k] == "labels" ? c(labels) : c(at->second));
      }
      call(op, Via::c, device().context(), views.data(), op.valid_scalars());
    };
    run(*forward);
    run(*backward);
    for (int k = 0; k < backward->outputs; ++k) {
      TestMatrix<double>& input = named.at(backward->views[k].substr(1));
      const auto loss_at = [&](int i, int j, double step) {
        const double moved = input(i, j) + step;
        device().transfer(input.data() + i * kCols + j, &moved, sizeof(double));
        run(*forward);
        device().transfer(input.data() + i * kCols + j, &input.stored(i, j), sizeof(double));
        const TestMatrix<double>& y = named.at(forward->views[0]).fetch();
        double loss = 0;
        for (int n = 0; n < y.rows() * y.cols(); ++n) {
          loss += y(n / y.cols(), n % y.cols()) *
                  named.at("d" + forward->views[0])(n / y.cols(), n % y.cols());
        }
        return loss;
      };
      EXPECT_TRUE(named.at(backward->views[k])
                      .is_near(
                          [&](int i, int j) {
                            return (loss_at(i, j, kStep) - loss_at(i, j, -kStep)) / (2 * kStep);
                          },
                          [](int, int) { return 1e-8; }))
          << backward->name;
    }
  }
}

TEST_P(RowOpsOnce, ALabelOutOfRangeIsNamed) {
  const auto status_of = [&](hl_status queued) {
    return queued != HL_OK ? queued : hl_synchronize(ctx());
  };
  for (const int cols : {3, 2000, 140000}) {
    const TestMatrix<half> logits(device(), {5, cols}, [](int, int) { return 0; });
    const TestMatrix<half> dlogits(device(), {5, cols});
    const TestMatrix<float> loss(device(), {5, 1});
    for (const int bad : {cols, -1, INT32_MAX, INT32_MIN}) {
      const TestMatrix<int> labels(device(), {5, 1}, [&](int i, int) { return i == 3 ? bad : -7; });
      const std::string problem = detail::text(
          ": labels holds a label that is neither a column's number nor the ignored one: ", bad,
          " in row 3");
      EXPECT_TRUE(
          refused(status_of(hl_softmax_cross_entropy(ctx(), c(loss), c(logits), c(labels), -7)),
                  "hl_softmax_cross_entropy" + problem));
      EXPECT_TRUE(refused(status_of(hl_softmax_cross_entropy_backward(ctx(), c(dlogits), c(loss),
                                                                      c(logits), c(labels), -7)),
                          "_backward" + problem));
      HL_EXPECT_OK(hl_synchronize(ctx()));
    }
  }
}

TEST_P(RowOpsOnce, EmptyShapes) {
  const TestMatrix<half> none(device(), {0, 3});
  const TestMatrix<half> gamma(device(), {1, 3});
  TestMatrix<half> dgamma(device(), {1, 3});
  TestMatrix<float> dbeta(device(), {1, 3});
  HL_ASSERT_OK(hl_softmax(ctx(), c(none), c(none)));
  HL_ASSERT_OK(
      hl_layer_norm_backward(ctx(), c(none), c(dgamma), c(dbeta), c(none), c(none), c(gamma), 0));
  EXPECT_TRUE(dgamma.is_all(0));
  EXPECT_TRUE(dbeta.is_all(0));
  const TestMatrix<float> no_columns(device(), {2, 0});
  const TestMatrix<int> labels(device(), {2, 1});
  TestMatrix<float> loss(device(), {2, 1, 3});
  HL_ASSERT_OK(hl_softmax_cross_entropy(ctx(), c(loss), c(no_columns), c(labels), -1));
  EXPECT_TRUE(loss.is_all(0));
}

TEST_P(RowOps, BitsDependOnNeitherThreadsNorAddresses) {
  Random random(6);
  for (const Layout shape : {Layout{30001, 7}, {700, 301}, {300, 512}, {5, 70001}}) {
    const auto values = uniform<float>(device(), shape, random, -3, 3);
    std::vector<std::vector<float>> runs;
    for (const int shift : {0, 1, 2}) {
      HL_ASSERT_OK(hl_set_threads(ctx(), 1 + 3 * shift));
      const TestMatrix<float> x(device(), {shape.rows, shape.cols, 0, shift},
                                [&](int i, int j) { return values(i, j); });
      TestMatrix<float> y(device(), {shape.rows, shape.cols, 0, 3 * shift});
      TestMatrix<float> sums(device(), {2, shape.cols});
      const hl_view gamma = block_of(c(x), 0, 0, 1, shape.cols);
      HL_ASSERT_OK(hl_softmax(ctx(), c(y), c(x)));
      HL_ASSERT_OK(hl_layer_norm_backward(ctx(), c(y), block_of(c(sums), 0, 0, 1, shape.cols),
                                          block_of(c(sums), 1, 0, 1, shape.cols), c(y), c(x), gamma,
                                          1e-5));
      std::vector<float>& bits = runs.emplace_back();
      for (TestMatrix<float>* output : {&y, &sums}) {
        const float* first = &output->fetch().stored(0, 0);
        bits.insert(bits.end(), first, first + int64_t{output->rows()} * shape.cols);
      }
    }
    EXPECT_TRUE(runs[0] == runs[1] && runs[0] == runs[2]) << shape;
  }
}

TEST_P(RowOpsOnce, WeightGradientsErrLikePairwiseSums) {
  constexpr int kRows = 20000000;
  const hl::Device& on = device().context();
  const Matrix<float> tenth({{0.1F}}, on);
  Matrix<float> dx(kRows, 1, on);
  Vector<float> dgamma(1, on);
  Vector<float> dbeta(1, on);
  layer_norm_backward(dx, dgamma, dbeta, tenth, dx, tenth);
  EXPECT_NEAR(dbeta.to_host()[0] / (kRows * double{0.1F}), 1, 16 * epsilon<float>());
}

TEST_P(RowOpsOnce, VectorsHoldLabelsAndLosses) {
  const hl::Device& on = device().context();
  const Matrix<float> logits({{0, 0}, {5, 5}, {1, 2}}, on);
  const Vector<int> labels({0, 1, -100}, on);
  const Vector<float> dloss({2, 4, 8}, on);
  Vector<float> loss(3, on);
  Matrix<float> dlogits(3, 2, on);
  softmax_cross_entropy(loss, logits, labels);
  softmax_cross_entropy_backward(dlogits, dloss, logits, labels);
  EXPECT_THAT(loss.to_host(),
              ElementsAre(testing::FloatEq(std::log(2.0F)), testing::FloatEq(std::log(2.0F)), 0));
  EXPECT_THAT(dlogits.to_host(), ElementsAre(-1, 1, 2, -2, 0, 0));
}

}  // namespace
}  // namespace hl::test
