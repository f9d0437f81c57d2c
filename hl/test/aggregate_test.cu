// The built-in aggregates, and the forms that a user's may take.

#include <algorithm>

#include "hl/test/reduce_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Aggregate);

using Line = std::vector<double>;

double largest(const Line& line) { return *std::max_element(line.begin(), line.end()); }
double smallest(const Line& line) { return *std::min_element(line.begin(), line.end()); }
auto first_largest(const Line& line) {
  return std::max_element(line.begin(), line.end()) - line.begin();
}
auto first_smallest(const Line& line) {
  return std::min_element(line.begin(), line.end()) - line.begin();
}
long double mean_of(const Line& line) { return sum_of(line) / line.size(); }

long double variance_of(const Line& line) {
  const long double mean = mean_of(line);
  long double squares = 0;
  for (const double x : line) squares += (x - mean) * (x - mean);
  return squares / line.size();
}

long double log_sum_exp_of(const Line& line) {
  long double sum = 0;
  for (const double x : line) sum += std::exp(static_cast<long double>(x));
  return std::log(sum);
}

// Calls check(x, along) for random layouts of values from value(random).
template <class T, class Value, class Check>
void on_random_matrices(harness::Device& device, Value value, Check check) {
  Random random(1);
  for (int trial = 0; trial < 40 && !testing::Test::HasFailure(); ++trial) {
    const Layout shape = random.shape(trial < 36 ? 3000 : 200000);
    const TestMatrix<T> x(device, random.layout(shape.rows, shape.cols),
                          [&](int, int) { return value(random); });
    for (const Along along : kAxes) check(x, along);
  }
}

TEST_P(Aggregate, ExtremesAndTheirFirstIndex) {
  const auto check = [&](auto element) {
    using T = decltype(element);
    on_random_matrices<T>(
        device(), [](Random& random) { return random.between(-200, -1); },
        [&](const TestMatrix<T>& x, Along along) {
          EXPECT_TRUE(along.reduce<T>(device(), aggregate::max{}, x).is(along.each(x, largest)));
          EXPECT_TRUE(
              along.reduce<int>(device(), aggregate::argmax{}, x).is(along.each(x, first_largest)));
        });
  };
  check(float{});
  check(double{});
  check(half{});
  check(int{});
  on_random_matrices<float>(
      device(), [](Random& random) { return random.between(1, 200); },
      [&](const TestMatrix<float>& x, Along along) {
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::min{}, x).is(along.each(x, smallest)));
        EXPECT_TRUE(
            along.reduce<int>(device(), aggregate::argmin{}, x).is(along.each(x, first_smallest)));
      });
}

TEST_P(Aggregate, NanWinsWhereverItIs) {
  for (const Along along : kAxes) {
    for (const int count : {3, 40, 700}) {
      for (int at = 0; at < count; at += 1 + count / 30) {
        Line line(count, 1);
        line[(at + 1) % count] = 9;
        line[at] = kNan;
        if (count > 3) line.back() = kNan;
        const auto x = along.single<float>(device(), line);
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::max{}, x).is_all(kNan));
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::min{}, x).is_all(kNan));
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::log_sum_exp{}, x).is_all(kNan));
        EXPECT_TRUE(along.reduce<float>(device(), aggregate::variance{}, x).is_all(kNan));
        EXPECT_TRUE(along.reduce<int>(device(), aggregate::argmax{}, x).is_all(at));
        EXPECT_TRUE(along.reduce<int>(device(), aggregate::argmin{}, x).is_all(at));
      }
    }
  }
}

TEST_P(Aggregate, InfinitiesAndTies) {
  for (const Along along : kAxes) {
    const auto of = [&](auto agg, auto result, const Line& line) {
      return along.reduce<decltype(result)>(device(), agg, along.single<float>(device(), line));
    };
    EXPECT_TRUE(of(aggregate::min{}, 0.0F, Line(10, kInf)).is_all(kInf));
    EXPECT_TRUE(of(aggregate::argmin{}, 0, Line(10, kInf)).is_all(0));
    EXPECT_TRUE(of(aggregate::argmax{}, 0, {2, 3, 0, 3, 3}).is_all(1));
    Line masked(2049, -kInf);
    EXPECT_TRUE(of(aggregate::log_sum_exp{}, 0.0F, masked).is_all(-kInf));
    masked.back() = 0;
    EXPECT_TRUE(of(aggregate::log_sum_exp{}, 0.0F, masked).is_all(0));
    EXPECT_TRUE(of(aggregate::log_sum_exp{}, 0.0F, {kInf, 1, kInf}).is_all(kInf));
    EXPECT_TRUE(of(aggregate::log_sum_exp{}, 0.0F, {3e38, -3e38}).is_all(3e38));
  }
}

TEST_P(Aggregate, NothingGivesTheIdentity) {
  for (const Along along : kAxes) {
    const TestMatrix<float> x(device(), along.rows ? Layout{21, 0} : Layout{0, 21});
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::sum{}, x).is_all(0));
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::max{}, x).is_all(-kInf));
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::min{}, x).is_all(kInf));
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::log_sum_exp{}, x).is_all(-kInf));
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::variance{}, x).is_all(kNan));
    EXPECT_TRUE(along.reduce<int>(device(), aggregate::argmax{}, x).is_all(-1));
  }
}

TEST_P(Aggregate, MeanAndVarianceAtALargeOffset) {
  const auto check = [&](auto element) {
    using T = decltype(element);
    on_random_matrices<T>(
        device(), [](Random& random) { return random.uniform(40000, 40004); },
        [&](const TestMatrix<T>& x, Along along) {
          auto both = along.reduce<MeanVariance<T>>(device(), aggregate::mean_variance{}, x);
          EXPECT_TRUE(both.all([&](int i, int j, MeanVariance<T> got) {
            const Line line = along.line(x, i + j);
            const long double variance = variance_of(line);
            if (std::abs(got.mean - mean_of(line)) <= 40000 * epsilon<T>() &&
                std::abs(got.variance - variance) <= 40 * epsilon<T>() * variance) {
              return testing::AssertionSuccess();
            }
            return testing::AssertionFailure()
                   << got.mean << ", " << got.variance << " for " << variance;
          }));
        });
  };
  check(float{});
  check(double{});
}

TEST_P(Aggregate, MeanAndVarianceExamples) {
  for (const Along along : kAxes) {
    const auto x = along.single<float>(device(), {40000, 40001, 40002, 40003});
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::variance{}, x).is_all(1.25));
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::variance{1}, x).is_all(5.0 / 3));
    const auto huge = along.single<float>(device(), Line(300, 1e38));
    EXPECT_TRUE(along.reduce<float>(device(), aggregate::variance{}, huge).is_all(0));
    const auto ones = along.single<half>(device(), Line(100000, 1));
    EXPECT_TRUE(along.reduce<half>(device(), aggregate::mean{}, ones).is_all(1));
    const auto whole = along.single<int>(device(), {2000000000, 2000000001});
    EXPECT_TRUE(along.reduce<double>(device(), aggregate::mean{}, whole).is_all(2000000000.5));
  }
}

TEST_P(Aggregate, LogSumExp) {
  const auto check = [&](auto element) {
    using T = decltype(element);
    on_random_matrices<T>(
        device(), [](Random& random) { return random.uniform(90, 110); },
        [&](const TestMatrix<T>& x, Along along) {
          using Result = compute_t<T>;
          EXPECT_TRUE(along.reduce<Result>(device(), aggregate::log_sum_exp{}, x)
                          .is_near(along.each(x, log_sum_exp_of), within(128 * epsilon<Result>())));
        });
  };
  check(float{});
  check(double{});
  check(bfloat16{});
}

struct Product {
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  HL_HOST_DEVICE float init() const { return 1; }
  HL_HOST_DEVICE float operator()(float product, float x) const { return product * x; }
};

struct IsNegative {
  HL_HOST_DEVICE bool operator()(float x) const { return x < 0; }
};

// The largest state allowed, with a constructor, and with a finish() that needs real data.
struct Histogram {
  struct State {
    int counts[16] = {};
  };
  HL_HOST_DEVICE static State init() { return {}; }
  HL_HOST_DEVICE State operator()(State state, float x) const {
    ++state.counts[static_cast<int>(x)];
    return state;
  }
  HL_HOST_DEVICE static State merge(State a, const State& b) {
    for (int i = 0; i < 16; ++i) a.counts[i] += b.counts[i];
    return a;
  }
  HL_HOST_DEVICE static int finish(const State& state) {
    int all = 0;
    for (const int count : state.counts) all += count;
    return 1000 * state.counts[5] / all;
  }
};

struct AnyNegative {
  HL_HOST_DEVICE static bool init() { return false; }
  HL_HOST_DEVICE bool operator()(bool any, bool negative) const { return any || negative; }
};

TEST_P(Aggregate, UsersOwn) {
  const auto negatives = [](const Line& line) {
    return std::count_if(line.begin(), line.end(), [](double x) { return x < 0; });
  };
  on_random_matrices<float>(
      device(), [](Random& random) { return random.one_in(20) ? -1 : 1; },
      [&](const TestMatrix<float>& x, Along along) {
        EXPECT_TRUE(
            along.reduce<float>(device(), Product{}, x).is(along.each(x, [&](const Line& line) {
              return negatives(line) % 2 == 0 ? 1 : -1;
            })));
        TestMatrix<int> dst(device(), along.dst_layout(x));
        along.into(dst, aggregate::sum{}, IsNegative{}, saver::assign{}, x);
        EXPECT_TRUE(dst.is(along.each(x, negatives)));
        along.into(dst, AnyNegative{}, IsNegative{}, saver::assign{}, x);
        EXPECT_TRUE(dst.is(along.each(x, [&](const Line& line) { return negatives(line) > 0; })));
      });
  on_random_matrices<half>(
      device(), [](Random& random) { return random.between(0, 15); },
      [&](const TestMatrix<half>& x, Along along) {
        EXPECT_TRUE(
            along.reduce<int>(device(), Histogram{}, x).is(along.each(x, [](const Line& line) {
              return 1000 * std::count(line.begin(), line.end(), 5) / line.size();
            })));
      });
}

}  // namespace
}  // namespace hl::test
