// The engines that reduce each row and then map it, on a user's op with every kind of operand. Its
// arithmetic is exact, so any element that is lost, repeated or misplaced shows.

#include <hl_matrix.h>

#include <set>

#include "hl/test/support.h"

namespace hl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

HL_TEST_ON_EACH_TARGET(RowMap);

struct Load {
  HL_HOST_DEVICE float operator()(int row, int col, float x, float bias, int label) const {
    return x + bias + static_cast<float>((row & 3) + (col == label ? 40 : 0));
  }
};

struct SubtractMax : aggregate::max {
  static constexpr bool costly_map = true;
  HL_HOST_DEVICE float map(float x, float largest) const { return x - largest; }
};

// Each value counts once more for each of the low bits of its column.
struct AddChecksum {
  struct State {
    double sum;
    double weight;
  };

  HL_HOST_DEVICE State init() const { return {0, 0}; }
  HL_HOST_DEVICE State operator()(State state, float x, int col) const {
    const double weight = 1 + (col & 3);
    return {state.sum + weight * x, state.weight + weight};
  }
  HL_HOST_DEVICE State merge(State a, State b) const {
    return {a.sum + b.sum, a.weight + b.weight};
  }
  HL_HOST_DEVICE State rebase(State state, float from, float to, int /*count*/) const {
    return {state.sum + state.weight * (from - to), state.weight};
  }
  HL_HOST_DEVICE float finish(State state, int count) const {
    const double total = state.sum + count;
    return static_cast<float>(total - 61 * hl::floor(total / 61));
  }
  HL_HOST_DEVICE float map(float x, float checksum) const { return x + checksum; }
};

struct Store {
  HL_HOST_DEVICE void operator()(float& y, float& other, float& sum, float& first, float result,
                                 float late, float of_row) const {
    y = result + late;
    other = result - of_row;
    sum = first = result;
  }
};

constexpr row::chain<SubtractMax, AddChecksum> kOp{};

template <class T>
class ExactCall {
 public:
  ExactCall(harness::Device& device, Layout shape, Random& random)
      : tidy_(random.one_in(2)),
        x_(whole_numbers<T>(device, layout(shape, random), random)),
        bias_(broadcastable(device, shape, random)),
        late_(broadcastable(device, shape, random)),
        of_row_(
            whole_numbers<T>(device, random.layout(random.one_in(4) ? 1 : shape.rows, 1), random)),
        labels_(device, random.layout(shape.rows, 1),
                [&](int, int) { return random.between(-1, shape.cols - 1); }),
        y_(device, layout(shape, random)),
        other_(device, layout(shape, random)),
        sums_(device, random.layout(1, shape.cols)),
        first_(device, random.layout(shape.rows, 1)),
        out_(random.one_in(3)
                 ? x_
                 : (late_.rows() == shape.rows && late_.cols() == shape.cols && random.one_in(2)
                        ? late_
                        : y_)) {}

  /// Calls run(operands...), and checks what it wrote.
  template <class Run>
  testing::AssertionResult is_right(Run run) {
    std::vector<int> results;
    std::vector<int> wanted;
    std::vector<double> sums(x_.cols());
    for (int i = 0; i < x_.rows(); ++i) {
      for (const int result : row_results(i)) {
        const int j = static_cast<int>(results.size() % x_.cols());
        results.push_back(result);
        wanted.push_back(result + static_cast<int>(late_(i, j)));
        sums[j] += result;
      }
    }
    run(out_.view(), also(other_.view()), column_sums(sums_.view()), also(per_row(first_.view())),
        x_.const_view(), bias_.view(), labels(labels_.view(), -1), late_.view(),
        per_row(of_row_.view()));
    const auto at = [&](int i, int j) { return static_cast<size_t>(i) * x_.cols() + j; };
    testing::AssertionResult verdict = out_.is([&](int i, int j) { return wanted[at(i, j)]; });
    if (verdict)
      verdict = other_.is([&](int i, int j) { return results[at(i, j)] - of_row_(i, 0); });
    if (verdict) verdict = first_.is([&](int i, int) { return results[at(i, 0)]; });
    return verdict ? sums_.is_row(sums) : verdict;
  }

  testing::AssertionResult is_right() {
    return is_right(
        [](auto... operands) { map_rows(with_position{Load{}}, kOp, Store{}, operands...); });
  }

 private:
  Layout layout(Layout shape, Random& random) const {
    return tidy_ && !random.one_in(20) ? shape : random.layout(shape.rows, shape.cols);
  }

  TestMatrix<T> broadcastable(harness::Device& device, Layout shape, Random& random) const {
    const Layout given{random.one_in(2) ? 1 : shape.rows,
                       !tidy_ && random.one_in(4) ? 1 : shape.cols};
    return whole_numbers<T>(device, layout(given, random), random);
  }

  std::vector<int> row_results(int i) const {
    std::vector<int> values(x_.cols());
    for (int j = 0; j < x_.cols(); ++j) {
      values[j] = static_cast<int>(x_(i, j) + bias_(i, j)) + i % 4 + (labels_(i, 0) == j ? 40 : 0);
    }
    const int largest = *std::max_element(values.begin(), values.end());
    int64_t total = x_.cols();
    for (int j = 0; j < x_.cols(); ++j) total += int64_t{1 + j % 4} * (values[j] - largest);
    for (int& value : values) value += static_cast<int>((total % 61 + 61) % 61) - largest;
    return values;
  }

  bool tidy_;  // Most operands are packed and aligned, which the quickest kernel needs of all.
  TestMatrix<T> x_;
  TestMatrix<T> bias_;
  TestMatrix<T> late_;
  TestMatrix<T> of_row_;
  TestMatrix<int> labels_;
  TestMatrix<T> y_;
  TestMatrix<T> other_;
  TestMatrix<float> sums_;
  TestMatrix<T> first_;
  TestMatrix<T>& out_;
};

TEST_P(RowMap, AnyShapeAndLayout) {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const Layout shape = random.shape(trial % 10 == 0 ? 200000 : 5000);
    ASSERT_TRUE(ExactCall<float>(device(), shape, random).is_right()) << trial;
    ASSERT_TRUE(ExactCall<half>(device(), shape, random).is_right()) << trial;
  }
}

TEST_P(RowMap, BothSidesOfTheCpusThresholds) {
  using namespace cpu::tuning;
  Random random(2);
  for (const int64_t cols : {int64_t{cpu::kLanes}, kTurnedCols, kMapTileElements, kFewRowsWholeCols,
                             9 * kPieceCols, kWholeCols}) {
    for (const int step : {-1, 0, 1}) {
      const auto rows = static_cast<int>(
          cols > kMapTileElements && cols < kWholeCols ? 2 : kFewRows - random.between(0, 1));
      ASSERT_TRUE(
          ExactCall<float>(device(), {rows, static_cast<int>(cols + step)}, random).is_right());
    }
  }
}

struct SubtractMean : aggregate::mean {
  template <class T>
  HL_HOST_DEVICE T map(T x, T mean) const {
    return x - mean;
  }
};

// Past the cache, the CPU stores around it.
TEST_P(RowMap, OutputsThatOutgrowTheCache) {
  for (const Layout layout : {Layout{2051, 4102, 1, 3}, {66000, 128}}) {
    const TestMatrix<float> x(device(), layout, [](int i, int j) { return i % 100 + j % 2 * 2; });
    TestMatrix<float> y(device(), layout);
    map_rows(map::identity{}, SubtractMean{}, binary::copy{}, y.view(), x.view());
    const float* results = &y.fetch().stored(0, 0);
    for (int i = 0; i < layout.rows; ++i, results += layout.ld()) {
      int j = 0;
      while (j < layout.cols && results[j] == static_cast<float>(j % 2 * 2 - 1)) ++j;
      ASSERT_EQ(j, layout.cols) << "row " << i;
      ASSERT_TRUE(layout.padding == 0 || i == layout.rows - 1 || std::isnan(results[j]));
    }
  }
}

TEST_P(RowMap, TakesTheClasses) {
  const Device& on = device().context();
  Matrix<float> x({{1, 3}, {2, 8}, {0, 0}}, on);
  const Vector<float> scales({1, 10, 100}, on);
  map_rows(map::identity{}, SubtractMean{}, ternary::multiply{}, x, x, per_row(scales));
  EXPECT_THAT(x.to_host(), ElementsAre(-1, 1, -30, 30, 0, 0));

  // With no matrix among the outputs, the first input may still be broadcast.
  const Vector<float> weights({1, 3}, on);
  Vector<float> firsts(3, on);
  map_rows(map::multiply{}, SubtractMean{}, binary::copy{}, per_row(firsts), weights, x);
  EXPECT_THAT(firsts.to_host(), ElementsAre(-2, -60, 0));
}

TEST_P(RowMap, RefusesBadShapesAndOverlaps) {
  const TestMatrix<float> x(device(), {3, 4, 0, 0, 1});
  const TestMatrix<float> row(device(), {1, 5});
  const auto error = [](const View<float>& y, const View<float>& input) {
    return error_of([&] { map_rows(map::identity{}, SubtractMean{}, binary::copy{}, y, input); });
  };
  View<float> shifted = x.view();
  ++shifted.data;
  EXPECT_EQ(error(x.view(), row.view()),
            "hl::map_rows: view 2 is 1 x 5, which does not match 3 x 4");
  EXPECT_THAT(error(shifted, x.view()), HasSubstr("overlaps view 2"));
}

#ifdef __CUDACC__

// An engine that plans for a smaller GPU, which reaches every kind of split with little data.
struct AsIfOn : gpu::Engine {
  gpu::DeviceFacts facts;
  bool has_clusters;
  gpu::RowSplit* chosen;
};

template <class... Operand, class L, class Chain, class S>
void reduce_and_map(AsIfOn engine, detail::RowOperands<Operand...> /*operands*/, const L& load,
                    const Chain& chain, const S& store, const detail::RowMapLayout& layout) {
  auto program =
      detail::row_program<detail::RowOperands<Operand...>>(load, chain.first, chain.second, store);
  gpu::RowMapTraits traits = gpu::traits_of(layout.function, program);
  traits.has_clusters = traits.has_clusters && engine.has_clusters;
  *engine.chosen = gpu::split_rows(layout, traits, engine.facts);
  gpu::launch_row_map(program, layout, *engine.chosen, traits, engine.facts);
}

class RowMapOnGpu : public OnGpuOnly {
 protected:
  template <class T>
  testing::AssertionResult is_right(Layout shape, gpu::DeviceFacts facts, bool has_clusters,
                                    Random& random) {
    gpu::RowSplit split{};
    testing::AssertionResult verdict =
        ExactCall<T>(device(), shape, random).is_right([&](auto... operands) {
          detail::map_marked_rows(AsIfOn{{}, facts, has_clusters, &split}, with_position{Load{}},
                                  kOp, Store{}, std::index_sequence_for<decltype(operands)...>{},
                                  detail::marked(operands)...);
        });
    kinds_.insert(
        {split.kernel, split.together, split.chunks > 1, split.lanes > gpu::kWarpThreads});
    return verdict << ", by " << split.lanes << " of " << split.threads << " threads, spans of "
                   << split.span_packs << ", " << split.chunks << " chunks, " << split.slots
                   << " slots";
  }

  std::set<std::tuple<gpu::RowMapKernel, gpu::Together, bool, bool>> kinds_;
};

// Here the thresholds between all kinds of split lie under 4100 columns.
TEST_F(RowMapOnGpu, EveryWidthOnASmallDevice) {
  Random random(3);
  for (int cols = 1; cols <= 4100; ++cols) {
    const Layout shape{random.between(1, cols < 300 ? 3000 / cols + 9 : 5), cols};
    const gpu::DeviceFacts facts{random.between(1, 2), 512, random.one_in(2) ? 32 << 10 : 60 << 10};
    ASSERT_TRUE(random.one_in(2) ? is_right<float>(shape, facts, random.one_in(2), random)
                                 : is_right<half>(shape, facts, random.one_in(2), random));
  }
  EXPECT_GE(kinds_.size(), 9);
}

TEST_F(RowMapOnGpu, AnyShapeOnAnyDevice) {
  Random random(4);
  const gpu::DeviceFacts real = gpu::device_facts("the test");
  for (int trial = 0; trial < 100; ++trial) {
    const Layout shape = random.shape(trial % 20 == 0 ? 200000 : 30000);
    const gpu::DeviceFacts facts{random.size(real.multiprocessors), 1024,
                                 random.between(32 << 10, real.shared_bytes_per_block)};
    ASSERT_TRUE(is_right<float>(shape, facts, random.one_in(2), random));
    ASSERT_TRUE(is_right<half>(shape, facts, random.one_in(2), random));
  }
}

TEST_F(RowMapOnGpu, RowsThatFillTheDeviceAndOutgrowIt) {
  Random random(5);
  for (const Layout shape : {Layout{3, 150001}, {2, 3000003}}) {
    ASSERT_TRUE(ExactCall<float>(device(), shape, random).is_right());
  }
}

#endif

}  // namespace
}  // namespace hl::test
