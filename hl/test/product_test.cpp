#include <sys/wait.h>

#include <atomic>
#include <thread>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using detail::block_of;

HL_TEST_ON_EACH_DEVICE(Product);

// Small whole numbers keep every partial sum exact, so only the final store may round.
template <class T, class Out>
void check_gemm(harness::Device& device, Random& random, int m, int n, int k) {
  const int trans_a = random.between(0, 1);
  const int trans_b = random.between(0, 1);
  const double alpha = random.between(-4, 4) / 2.0;
  const double beta = random.one_in(3) ? 0 : random.between(-4, 4) / 2.0;
  const auto a =
      whole_numbers<T>(device, trans_a ? random.layout(k, m) : random.layout(m, k), random, 3);
  const auto b =
      whole_numbers<T>(device, trans_b ? random.layout(n, k) : random.layout(k, n), random, 3);
  TestMatrix<Out> out(device, random.layout(m, n),
                      [&](int, int) { return beta == 0 ? kNan : random.between(-9, 9); });
  const TestMatrix<Out> old = out;
  HL_ASSERT_OK(
      hl_gemm(device.context().context(), c(out), c(a), c(b), trans_a, trans_b, alpha, beta));
  ASSERT_TRUE(out.is([&](int i, int j) {
    double sum = 0;
    for (int p = 0; p < k; ++p)
      sum += (trans_a ? a(p, i) : a(i, p)) * (trans_b ? b(j, p) : b(p, j));
    return alpha * sum + (beta == 0 ? 0 : beta * old(i, j));
  })) << "k "
      << k << ", transposes " << trans_a << trans_b << ", " << typeid(T).name();
}

TEST_P(Product, GemmOfAnyShapeAndType) {
  Random random(1);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    const auto side = [&] { return random.one_in(15) ? 0 : random.size(90); };
    for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
      check_gemm<T, T>(device(), random, side(), side(), side());
      check_gemm<T, compute_t<T>>(device(), random, side(), side(), side());
    }
    // Past the blocks in which the CPU widens 16-bit types, and long enough for a GPU to split.
    for (const auto& [m, n, k] : {std::tuple(1030, 17, 40),
                                  {17, 1030, 40},
                                  {18, 17, 2100},
                                  {800, 1, 800},
                                  {2, 9000, 20},
                                  {9000, 2, 20},
                                  {2, 3, 50000}}) {
      check_gemm<T, T>(device(), random, m, n, k);
    }
  });
}

TEST_P(Product, GemvTakesRowsAndColumns) {
  Random random(2);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 60; ++trial) {
      const int trans = trial % 2;
      const int m = random.size(70);
      const int k = random.one_in(9) ? 0 : random.size(70);
      const auto vector = [&](int n) {
        return random.one_in(2) ? random.layout(1, n) : random.layout(n, 1);
      };
      const auto a =
          whole_numbers<T>(device(), trans ? random.layout(k, m) : random.layout(m, k), random, 3);
      const auto x = whole_numbers<T>(device(), vector(k), random, 3);
      auto y = whole_numbers<compute_t<T>>(device(), vector(m), random);
      const auto old = y;
      HL_ASSERT_OK(hl_gemv(ctx(), c(y), c(a), c(x), trans, 2, -0.5));
      ASSERT_TRUE(y.is([&](int i, int j) {
        double sum = 0;
        for (int p = 0; p < k; ++p) sum += (trans ? a(p, i + j) : a(i + j, p)) * x(p, p);
        return 2 * sum - 0.5 * old(i, j);
      }));
    }
  });
}

// As in attention: the outputs and the first inputs are column blocks of one matrix each.
TEST_P(Product, BatchesMayInterleaveAndShareAnInput) {
  Random random(3);
  for_each_floating_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 20; ++trial) {
      const int count = random.size(40);
      const int m = random.size(40);
      const int n = random.size(40);
      const int k = random.one_in(9) ? 0 : random.size(40);
      const int step = trial % 2 * n;
      const auto a = whole_numbers<T>(device(), random.layout(m, count * k), random, 3);
      const auto b = whole_numbers<T>(device(), random.layout(count * n, k), random, 3);
      auto out = whole_numbers<T>(device(), random.layout(m, count * n), random);
      const auto old = out;
      HL_ASSERT_OK(hl_gemm_batched(ctx(), block_of(c(out), 0, 0, m, n), block_of(c(a), 0, 0, m, k),
                                   block_of(c(b), 0, 0, n, k), 0, 1, 1, 2, count, n, k,
                                   int64_t{step} * b.ld()));
      ASSERT_TRUE(out.is([&](int i, int j) {
        double sum = 2 * old(i, j);
        for (int p = 0; p < k; ++p) sum += a(i, j / n * k + p) * b(j / n * step + j % n, p);
        return sum;
      }));
    }
  });
}

TEST_P(Product, BadArgumentsAreNamed) {
  TestMatrix<float> memory(device(), {40, 2}, [](int, int) { return 1; });
  const auto at = [&](int row) { return block_of(c(memory), row, 0, 2, 2); };
  const auto batch = [&](int c_row, int64_t count, int64_t stride_c, int64_t stride_a) {
    return hl_gemm_batched(ctx(), at(c_row), at(10), at(38), 0, 0, 1, 0, count, stride_c, stride_a,
                           0);
  };
  EXPECT_TRUE(refused(hl_gemm(ctx(), at(0), at(2), at(4), 2, 0, 1, 0), "trans_a is 2"));
  EXPECT_TRUE(refused(hl_gemm(ctx(), at(0), at(2), at(0), 0, 0, 1, 0), "overlaps b"));
  EXPECT_TRUE(refused(hl_gemm(ctx(), at(0), block_of(at(2), 0, 0, 3, 2), at(6), 1, 0, 1, 0),
                      "b is 2 x 2, which does not match 3 x 2"));
  EXPECT_TRUE(refused(hl_gemv(ctx(), at(0), at(2), at(4), 0, 1, 0),
                      "y is 2 x 2, which does not match 2 x 1"));
  EXPECT_TRUE(refused(batch(0, -1, 4, 4), "count is -1"));
  EXPECT_TRUE(refused(batch(0, 2, 4, -4), "stride_a is -4"));
  EXPECT_TRUE(refused(batch(0, 2, 0, 4), "stride_c is 0"));
  EXPECT_TRUE(refused(batch(0, 2, 3, 4), "overlaps c"));
  EXPECT_TRUE(refused(batch(0, 6, 4, 4), "overlaps a"));
  EXPECT_TRUE(refused(batch(14, 3, 4, 4), "overlaps a"));
  EXPECT_TRUE(refused(batch(0, 3, 12, 4), "overlaps a"));
  EXPECT_TRUE(refused(batch(0, 3, INT64_MAX, 4), "spans more than"));
  HL_EXPECT_OK(batch(0, 0, 4, 4));
  EXPECT_TRUE(memory.is_all(1));
  HL_EXPECT_OK(batch(8, 4, 8, 8));
}

TEST_P(Product, Tf32OnlyOnRequest) {
  const TestMatrix<float> a(device(), {256, 256}, [](int, int) { return 1024.5; });
  const TestMatrix<float> identity(device(), {256, 256}, [](int i, int j) { return i == j; });
  TestMatrix<float> out(device(), {256, 256});
  for (const int allowed : {0, 1, 0}) {
    HL_ASSERT_OK(hl_set_tf32(ctx(), allowed));
    HL_ASSERT_OK(hl_gemm(ctx(), c(out), c(a), c(identity), 0, 0, 1, 0));
    const bool rounds = allowed != 0 && device().context().info().capability >= 80;
    EXPECT_EQ(static_cast<bool>(out.is_all(1024.5)), !rounds);
  }
}

constexpr int kSide = 160;

// Whether `rounds` of fill, product and check all came out right.
bool products_are_right(hl_context* ctx, int seed, int rounds) {
  const Device device = Device::borrow(ctx);
  Matrix<float> a(kSide, kSide, device);
  Matrix<float> out(kSide, kSide, device);
  bool right = true;
  for (int value = seed; value < seed + rounds; ++value) {
    hl_fill(ctx, c_view(a.view()), value);
    right =
        right &&
        hl_gemm(ctx, c_view(out.view()), c_view(a.view()), c_view(a.view()), 0, 0, 1, 0) == HL_OK &&
        out.to_host() == std::vector<float>(out.size(), static_cast<float>(kSide * value * value));
  }
  return right;
}

TEST_P(Product, ThreadsWithTheirOwnContextsOrOne) {
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&, i] {
      const OwnedContext own = make_context(name());
      hl_set_threads(own.get(), 1 + i % 3);
      EXPECT_TRUE(products_are_right(i < 4 ? own.get() : ctx(), 30 * i, 30));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(ProductOnCpu, SurvivesForkWhileOtherThreadsWork) {
  const OwnedContext ctx = make_context("cpu");
  hl_set_threads(ctx.get(), 2);
  ASSERT_TRUE(products_are_right(ctx.get(), 1, 1));
  std::atomic<bool> stop{false};
  std::thread multiplier([&] {
    while (!stop) EXPECT_TRUE(products_are_right(ctx.get(), 3, 4));
  });
  std::thread allocator([&] {
    while (!stop) Vector<float>(100, Device::borrow(ctx.get()));
  });
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(products_are_right(ctx.get(), 2, 1) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  stop = true;
  multiplier.join();
  allocator.join();
}

}  // namespace
}  // namespace hl::test
