// Contexts, events and profiles, through C.

#include <omp.h>

#include <thread>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using testing::ContainsRegex;

HL_TEST_ON_EACH_DEVICE(Context);

hl_device_info info_of(hl_context* ctx) {
  hl_device_info info{};
  detail::check(hl_get_device_info(ctx, &info));
  return info;
}

// The device that `name` gives, or the error, with HL_DEVICE set to `variable`.
std::string choice(const char* name, const char* variable) {
  setenv("HL_DEVICE", variable, 1);
  hl_context* ctx = nullptr;
  const hl_status status = hl_context_create(&ctx, name);
  unsetenv("HL_DEVICE");
  const OwnedContext owner(ctx, hl_context_destroy);
  return status == HL_OK ? info_of(ctx).name : detail::text(status, ' ', hl_last_error());
}

TEST(DeviceChoice, FollowsTheNameAndThenTheVariable) {
  const char* cuda =
      hl_gpu_count() > 0 ? "^cuda:" : "^3 hl_context_create: .*(no usable GPU|without CUDA)";
  EXPECT_EQ(choice("cpu", "cuda"), "cpu");
  EXPECT_EQ(choice("auto", "cpu"), "cpu");
  EXPECT_THAT(choice("cuda", "cpu"), ContainsRegex(cuda));
  EXPECT_THAT(choice("auto", "cuda:0"), ContainsRegex(cuda));
  for (const char* unset : {"", "auto"}) {
    EXPECT_THAT(choice("auto", unset), ContainsRegex(hl_gpu_count() > 0 ? "^cuda:" : "^cpu$"));
  }
  EXPECT_THAT(choice("cuda:4096", ""), ContainsRegex("^3 "));
  EXPECT_THAT(choice("auto", "gpu"), ContainsRegex("^1 .*HL_DEVICE is \"gpu\"; it must be"));
  for (const char* bad : {"", "CPU", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999", "%s"}) {
    EXPECT_THAT(choice(bad, ""),
                testing::HasSubstr(detail::text("device is \"", bad, "\"; it must be")));
  }
}

TEST_P(Context, KnowsItsDevice) {
  const hl_device_info info = info_of(ctx());
  EXPECT_STREQ(info.name, name());
  EXPECT_STRNE(info.description, "");
  EXPECT_EQ(info.gpu, on_gpu() ? 0 : -1);
  EXPECT_EQ(info.capability >= 75, on_gpu());
  EXPECT_GT(info.processors, 0);
  EXPECT_GT(info.free_bytes, 0U);
  EXPECT_GT(info.total_bytes, info.free_bytes);
}

TEST_P(Context, NullPointersAreNamed) {
  hl_context* made = ctx();
  void* pointer = nullptr;
  size_t count = 0;
  EXPECT_TRUE(refused(hl_context_create(nullptr, "cpu"), "hl_context_create: out is null"));
  EXPECT_TRUE(refused(hl_context_create(&made, nullptr), "device is null"));
  EXPECT_EQ(made, nullptr);
  EXPECT_TRUE(refused(hl_synchronize(nullptr), "hl_synchronize: ctx is null"));
  EXPECT_TRUE(refused(hl_get_device_info(ctx(), nullptr), "out is null"));
  EXPECT_TRUE(refused(hl_alloc(nullptr, &pointer, 1), "ctx is null"));
  EXPECT_TRUE(refused(hl_wait_context(ctx(), nullptr), "other is null"));
  EXPECT_TRUE(refused(hl_event_record(ctx(), nullptr), "event is null"));
  EXPECT_TRUE(refused(hl_profile_read(ctx(), nullptr, 1, &count), "rows is null"));
  hl_context_destroy(nullptr);
  hl_event_destroy(nullptr);
}

TEST(LastError, BelongsToTheThread) {
  EXPECT_TRUE(refused(hl_trim(nullptr), "hl_trim"));
  std::thread([] {
    EXPECT_STREQ(hl_last_error(), "");
    EXPECT_TRUE(refused(hl_synchronize(nullptr), "hl_synchronize"));
  }).join();
  EXPECT_STREQ(hl_last_error(), "hl_trim: ctx is null");
}

TEST(CpuContext, HasItsOwnThreadCountAndNoStream) {
  const OwnedContext ctx = make_context("cpu");
  const int usual = cpu::threads();
  const int openmp = omp_get_max_threads();
  EXPECT_EQ(info_of(ctx.get()).processors, usual);
  HL_ASSERT_OK(hl_set_threads(ctx.get(), 5));
  EXPECT_EQ(info_of(ctx.get()).processors, 5);
  std::vector<float> a(20000);
  HL_ASSERT_OK(hl_gemm(ctx.get(), {a.data(), 100, 100, 100, HL_F32},
                       {&a[10000], 100, 100, 100, HL_F32}, {&a[10000], 100, 100, 100, HL_F32}, 0, 0,
                       1, 0));
  EXPECT_EQ(cpu::threads(), usual);
  EXPECT_EQ(omp_get_max_threads(), openmp);
  EXPECT_TRUE(refused(hl_set_threads(ctx.get(), -1), "hl_set_threads: count is -1"));
  EXPECT_TRUE(refused(hl_set_stream(ctx.get(), a.data()), "the context is on the CPU"));
  HL_EXPECT_OK(hl_set_stream(ctx.get(), nullptr));
}

TEST_P(Context, EventsMarkPointsInTheWork) {
  OwnedContext own = make_context(name());
  const OwnedEvent start = make_event(own.get());
  const OwnedEvent end = make_event(own.get());
  TestMatrix<float> x(device(), {500, 500});
  double seconds = -1;
  HL_ASSERT_OK(hl_event_record(own.get(), start.get()));
  EXPECT_TRUE(
      refused(hl_event_elapsed(start.get(), end.get(), &seconds), "end was never recorded"));
  HL_ASSERT_OK(hl_fill(own.get(), c(x), 1));
  HL_ASSERT_OK(hl_event_record(own.get(), end.get()));
  own.reset();
  HL_ASSERT_OK(hl_wait_event(ctx(), end.get()));
  HL_ASSERT_OK(hl_add(ctx(), c(x), c(x), c(x)));
  HL_ASSERT_OK(hl_event_elapsed(start.get(), end.get(), &seconds));
  int reached = 0;
  HL_ASSERT_OK(hl_event_query(end.get(), &reached));
  EXPECT_EQ(reached, 1);
  EXPECT_GT(seconds, 0);
  EXPECT_TRUE(x.is_all(2));
}

std::map<std::string, hl_profile_row> profile_of(hl_context* ctx) {
  size_t count = 0;
  detail::check(hl_profile_read(ctx, nullptr, 0, &count));
  std::vector<hl_profile_row> rows(count);
  detail::check(hl_profile_read(ctx, rows.data(), count, &count));
  EXPECT_TRUE(std::is_sorted(rows.begin(), rows.end(),
                             [](auto& a, auto& b) { return a.seconds > b.seconds; }));
  std::map<std::string, hl_profile_row> by_name;
  for (const hl_profile_row& row : rows) by_name[row.name] = row;
  return by_name;
}

TEST_P(Context, ProfileCountsWhatRanWhileItWasOn) {
  constexpr int kCalls = 5000;  // More than are kept in flight.
  const TestMatrix<float> x(device(), {10, 20, 5});
  const TestMatrix<float> sums(device(), {1, 20});
  HL_ASSERT_OK(hl_fill(ctx(), c(x), 1));
  EXPECT_TRUE(profile_of(ctx()).empty());
  HL_ASSERT_OK(hl_set_profiling(ctx(), 1));
  for (int i = 0; i < kCalls; ++i) HL_ASSERT_OK(hl_col_sum(ctx(), c(sums), c(x)));
  HL_ASSERT_OK(hl_relu(ctx(), c(x), c(x)));
  HL_ASSERT_OK(hl_col_dot(ctx(), c(sums), c(x), detail::block_of(c(x), 0, 0, 10, 1)));
  EXPECT_NE(hl_row_sum(ctx(), c(sums), c(x)), HL_OK);
  HL_ASSERT_OK(hl_set_profiling(ctx(), 0));
  HL_ASSERT_OK(hl_relu(ctx(), c(x), c(x)));

  auto rows = profile_of(ctx());
  EXPECT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows["hl_col_sum"].calls, uint64_t{kCalls});
  EXPECT_EQ(rows["hl_col_sum"].bytes, kCalls * 880.0);
  EXPECT_GT(rows["hl_col_sum"].seconds, 0);
  EXPECT_EQ(rows["hl_relu"].calls, 1U);
  const char* table = nullptr;
  HL_ASSERT_OK(hl_profile_table(ctx(), &table));
  EXPECT_THAT(
      table,
      ContainsRegex("^op +calls +total ms +us a call +GB/s\n.*hl_col_sum +5000( +[0-9.]+){3}\n"));
  HL_ASSERT_OK(hl_profile_reset(ctx()));
  EXPECT_TRUE(profile_of(ctx()).empty());
}

TEST_P(Context, ManyThreadsShareOneOrHaveTheirOwn) {
  constexpr int kRounds = 200;
  HL_ASSERT_OK(hl_set_profiling(ctx(), 1));
  const auto work = [](hl_context* ctx, int value) {
    for (int round = 0; round < kRounds; ++round, ++value) {
      void* block = nullptr;
      HL_ASSERT_OK(hl_alloc(ctx, &block, 40001 * sizeof(float)));
      const hl_view x{block, 1, 40000, 40000, HL_F32};
      const hl_view sum = detail::block_of(x, 0, 40000, 1, 1);
      float result = 0;
      HL_ASSERT_OK(hl_fill(ctx, x, value % 64));
      HL_ASSERT_OK(hl_all_sum(ctx, sum, x));
      HL_ASSERT_OK(hl_transfer(ctx, {&result, 1, 1, 1, HL_F32}, sum));
      HL_ASSERT_OK(hl_free(ctx, block));
      ASSERT_EQ(result, value % 64 * 40000);
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] { work(i % 2 == 0 ? ctx() : make_context(name()).get(), 7 * i); });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(profile_of(ctx())["hl_all_sum"].calls, 4U * kRounds);
}

}  // namespace
}  // namespace hl::test
