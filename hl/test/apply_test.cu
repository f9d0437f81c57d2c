// The element-wise engines: every element, whatever the shape, stride, alignment and broadcast.

#include "hl/test/support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Apply);

// Weighs each operand differently, so that a mix-up shows.
struct Weigh {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a) const {
    a = 2 * a + 1;
  }
};
struct WeighTwo {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a, const T& b) const {
    a = a + 3 * b;
  }
};
struct WeighThree {
  template <class T, class U, class V>
  HL_HOST_DEVICE void operator()(T& a, U b, V c) const {
    a = static_cast<T>(b - 11 * c);
  }
};
struct SumAndDifference {
  template <class T>
  HL_HOST_DEVICE void operator()(T& sum, T& difference, T c, T d) const {
    sum = c + d;
    difference = c - d;
  }
};
struct Swish {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a, const T& b) const {
    a = b / (1 + hl::exp(-b)) + hl::sin(b) * b;
  }
};

Layout maybe_broadcast(Random& random, Layout shape) {
  return random.layout(random.one_in(4) ? 1 : shape.rows, random.one_in(4) ? 1 : shape.cols);
}

template <class T, class U, class V>
void check_random_layouts(harness::Device& device, int trials, int elements) {
  Random random(elements);
  for (int trial = 0; trial < trials; ++trial) {
    const Layout shape = random.shape(elements);
    TestMatrix<T> a(device, random.layout(shape.rows, shape.cols));
    const auto b = whole_numbers<U>(device, maybe_broadcast(random, shape), random);
    const auto c = whole_numbers<V>(device, maybe_broadcast(random, shape), random);
    cpu::set_threads(random.between(1, 5));
    hl::apply(WeighThree{}, a.view(), b.const_view(), c.view());
    ASSERT_TRUE(a.is([&](int i, int j) { return b(i, j) - 11 * c(i, j); })) << "trial " << trial;
  }
}

TEST_P(Apply, AnyLayoutAndBroadcast) {
  for_each_type([&](auto element) {
    using T = decltype(element);
    check_random_layouts<T, T, T>(device(), 150, 60);
    check_random_layouts<T, T, T>(device(), 150, 6000);
    check_random_layouts<T, T, T>(device(), 12, 300000);
  });
}

TEST_P(Apply, MixedElementTypes) {
  check_random_layouts<float, bfloat16, int>(device(), 100, 3000);
  check_random_layouts<half, double, float>(device(), 100, 3000);
}

TEST_P(Apply, TwoOutputs) {
  Random random(2);
  const auto check = [&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 100; ++trial) {
      const Layout shape = random.shape(3000);
      const auto any = [&] { return random.layout(shape.rows, shape.cols); };
      TestMatrix<T> sum(device(), any());
      TestMatrix<T> difference(device(), any());
      const auto c = whole_numbers<T>(device(), any(), random);
      const auto d = whole_numbers<T>(device(), any(), random);
      with_templates([&](auto on) {
        on.quaternary(SumAndDifference{}, sum.data(), difference.data(), c.data(), d.data(),
                      shape.rows, shape.cols, sum.ld(), difference.ld(), c.ld(), d.ld());
      });
      ASSERT_TRUE(sum.is([&](int i, int j) { return c(i, j) + d(i, j); }));
      ASSERT_TRUE(difference.is([&](int i, int j) { return c(i, j) - d(i, j); }));
    }
  };
  check(float{});
  check(bfloat16{});
}

TEST_P(Apply, UnaryReadsAndWrites) {
  Random random(3);
  for_each_type([&](auto element) {
    for (int trial = 0; trial < 60; ++trial) {
      const Layout shape = random.shape(3000);
      auto a =
          whole_numbers<decltype(element)>(device(), random.layout(shape.rows, shape.cols), random);
      const auto old = a;
      with_templates([&](auto on) { on.unary(Weigh{}, a.data(), a.rows(), a.cols(), a.ld()); });
      ASSERT_TRUE(a.is([&](int i, int j) { return 2 * old(i, j) + 1; }));
    }
  });
}

template <bool Row, bool Col, class On>
void check_flags(harness::Device& device, On on) {
  Random random(4);
  auto a = whole_numbers<float>(device, {5, 19, 2}, random);
  const auto old = a;
  const auto b = whole_numbers<float>(device, {5, 19, 1}, random);
  const auto x = whole_numbers<float>(device, {Row ? 1 : 5, Col ? 1 : 19, 3}, random);
  on.template binary<Row, Col>(WeighTwo{}, a.data(), x.const_view().data, 5, 19, a.ld(), x.ld());
  EXPECT_TRUE(a.is([&](int i, int j) { return old(i, j) + 3 * x(i, j); }));
  on.template ternary<Row, Col>(WeighThree{}, a.data(), b.data(), x.data(), 5, 19, a.ld(), b.ld(),
                                Row ? 0 : x.ld());
  EXPECT_TRUE(a.is([&](int i, int j) { return b(i, j) - 11 * x(i, j); }));
}

TEST_P(Apply, FlagsBroadcastTheLastOperand) {
  with_templates([&](auto on) {
    check_flags<false, false>(device(), on);
    check_flags<true, false>(device(), on);
    check_flags<false, true>(device(), on);
    check_flags<true, true>(device(), on);
  });
}

TEST_P(Apply, EachOperandMisalignedOnItsOwn) {
  Random random(5);
  for (int shifted = 0; shifted < 3; ++shifted) {
    for (int shift = 0; shift < 8; ++shift) {
      const auto layout = [&](int operand) {
        return Layout{9, 46, 0, operand == shifted ? shift : 0};
      };
      TestMatrix<bfloat16> a(device(), layout(0));
      const auto b = whole_numbers<bfloat16>(device(), layout(1), random);
      const auto c = whole_numbers<bfloat16>(device(), layout(2), random);
      hl::apply(WeighThree{}, a.view(), b.view(), c.view());
      ASSERT_TRUE(a.is([&](int i, int j) { return b(i, j) - 11 * c(i, j); }));
    }
  }
}

TEST_P(Apply, StridesAreNotMixedUp) {
  for (const int padding : {0, 3}) {
    TestMatrix<float> out(device(), {3, 5, padding});
    const TestMatrix<float> in(device(), {3, 5, 3 - padding},
                               [](int i, int j) { return 10 * i + j; });
    hl::apply(binary::copy{}, out.view(), in.view());
    EXPECT_TRUE(out.is(in));
  }
}

TEST_P(Apply, ManyNarrowRows) {
  for (const int rows : {65535, 65536, 70000}) {
    TestMatrix<float> out(device(), {rows, 3, 1});
    const TestMatrix<float> in(device(), {rows, 3, 2}, [](int i, int j) { return 3 * i + j; });
    hl::apply(binary::copy{}, out.view(), in.view());
    EXPECT_TRUE(out.is(in));
  }
}

TEST_P(Apply, ResultDoesNotDependOnPosition) {
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    const auto value = [](int, int) { return 0.7321; };
    TestMatrix<T> single(device(), {1, 1});
    hl::apply(Swish{}, single.view(), TestMatrix<T>(device(), {1, 1}, value).view());
    single.fetch();
    Random random(6);
    for (int cols = 1; cols < 150; ++cols) {
      TestMatrix<T> out(device(), random.layout(3, cols));
      hl::apply(Swish{}, out.view(),
                TestMatrix<T>(device(), maybe_broadcast(random, {3, cols}), value).view());
      ASSERT_TRUE(out.is(single));
    }
  });
}

// Whether a product is fused with the addition depends on which side of the branch it is computed.
struct Momentum {
  float decay;
  bool accumulates;

  HL_HOST_DEVICE void operator()(float& out, float old, float step) const {
    const float kept = decay * old;
    out = accumulates ? kept + 0.3F * step : kept;
  }
};

TEST_P(Apply, ABranchOnAMemberRoundsAlikeInEveryLane) {
  Random random(10);
  for (int trial = 0; trial < 50; ++trial) {
    const auto old = uniform<float>(device(), {1, 1}, random, -1, 1);
    const TestMatrix<float> step(device(), {1, 16}, [&](int, int) { return 1 + old(0, 0) / 3; });
    TestMatrix<float> out(device(), {1, 16});
    hl::apply(Momentum{0.9F, true}, out.view(), old.view(), step.view());
    ASSERT_TRUE(out.is_all(out.fetch()(0, 0)));
  }
}

struct ReadsAfterWriting {
  HL_HOST_DEVICE void operator()(float& a, const float& b) const {
    a = 5;
    a += b;
  }
};

TEST_P(Apply, InPlaceEqualsOutOfPlace) {
  Random random(7);
  for (int trial = 0; trial < 40; ++trial) {
    const Layout shape = random.shape(20000);
    auto a = whole_numbers<float>(device(), random.layout(shape.rows, shape.cols), random);
    const auto old = a;
    hl::apply(ReadsAfterWriting{}, a.view(), a.view());
    ASSERT_TRUE(a.is([&](int i, int j) { return 5 + old(i, j); }));
  }
}

struct DividesBySeven {
  int* seen_other;

  HL_HOST_DEVICE void operator()(int& a, int b) const {
    if (b != 7) *seen_other = 1;
    a = 700 / b;
  }
};

TEST_P(Apply, FunctorSeesOnlyTheCallersValues) {
  TestMatrix<int> strays(device(), {1, 1}, [](int, int) { return 0; });
  Random random(8);
  for (int trial = 0; trial < 60; ++trial) {
    const Layout shape = random.shape(500);
    TestMatrix<int> a(device(), random.layout(shape.rows, shape.cols));
    const TestMatrix<int> b(device(), maybe_broadcast(random, shape), [](int, int) { return 7; });
    hl::apply(DividesBySeven{strays.data()}, a.view(), b.view());
    ASSERT_TRUE(a.is_all(100));
  }
  EXPECT_TRUE(strays.is_all(0));
}

struct WeighFive {
  HL_HOST_DEVICE void operator()(double& out, double a, double b, double c, double d,
                                 double e) const {
    out = a + 2 * b + 3 * c + 4 * d + 5 * e;
  }
};

TEST_P(Apply, SixOperands) {
  Random random(9);
  const auto input = [&](int rows, int cols) {
    return whole_numbers<double>(device(), random.layout(rows, cols), random);
  };
  const std::vector<TestMatrix<double>> in = {input(37, 700), input(1, 700), input(37, 1),
                                              input(1, 1), input(37, 700)};
  TestMatrix<double> out(device(), {37, 700});
  hl::apply(WeighFive{}, out.view(), in[0].view(), in[1].view(), in[2].view(), in[3].view(),
            in[4].view());
  EXPECT_TRUE(out.is([&](int i, int j) {
    double sum = 0;
    for (int k = 0; k < 5; ++k) sum += (k + 1) * in[k](i, j);
    return sum;
  }));
}

struct IndexesLocalArray {
  HL_HOST_DEVICE void operator()(float& a, float b, float c) const {
    float pair[2];
    const int odd = static_cast<int>(c) % 2;
    pair[odd] = b;
    pair[1 - odd] = -b;
    a = pair[b > 20 ? 1 : 0];
  }
};

TEST_P(Apply, LanesDoNotShareAFunctorsLocals) {
  TestMatrix<float> a(device(), {1, 100});
  const TestMatrix<float> b(device(), {1, 100}, [](int, int j) { return j; });
  hl::apply(IndexesLocalArray{}, a.view(), b.view(), b.view());
  EXPECT_TRUE(a.is([](int, int j) { return (j % 2 == 1) == (j > 20) ? j : -j; }));
}

// Past any last-level cache, where the CPU streams its stores.
TEST_P(Apply, LargeOutputs) {
  if (GetParam() == Target::avx2 && !requested("HL_TEST_HUGE"))
    GTEST_SKIP() << "set HL_TEST_HUGE=1";
  for (const Layout layout : {Layout{1, 9000001, 0, 1}, {2200, 4099, 0, 3}, {1300000, 7}}) {
    TestMatrix<float> out(device(), layout);
    const TestMatrix<float> b(device(), layout, [](int i, int j) { return (i + j) % 1000; });
    const TestMatrix<float> c(device(), {1, layout.cols}, [](int, int j) { return j % 5; });
    hl::apply(WeighThree{}, out.view(), b.view(), c.view());
    EXPECT_TRUE(out.is([&](int i, int j) { return b(i, j) - 11 * c(i, j); }));
  }
}

}  // namespace
}  // namespace hl::test
