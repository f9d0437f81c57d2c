// Allocation and transfers, through C.

#include <numeric>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_DEVICE(Memory);

constexpr size_t kMiB = size_t{1} << 20;

hl_memory_stats stats_of(hl_context* ctx, hl_memory_kind kind = HL_MEMORY_DEVICE) {
  return Device::borrow(ctx).memory_stats(kind);
}

TEST_P(Memory, BlocksAreCountedKeptAndTrimmed) {
  for (const hl_memory_kind kind : {HL_MEMORY_DEVICE, HL_MEMORY_PINNED}) {
    const auto allocate = kind == HL_MEMORY_DEVICE ? hl_alloc : hl_alloc_pinned;
    void* large = nullptr;
    void* small = ctx();
    HL_ASSERT_OK(allocate(ctx(), &small, 0));
    EXPECT_EQ(small, nullptr);
    HL_ASSERT_OK(hl_free(ctx(), small));
    HL_ASSERT_OK(allocate(ctx(), &large, 70 * kMiB));
    HL_ASSERT_OK(allocate(ctx(), &small, 3));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(small) % 64, 0U);
    HL_ASSERT_OK(hl_free(ctx(), large));
    const hl_memory_stats stats = stats_of(ctx(), kind);
    EXPECT_EQ(std::tuple(stats.blocks, stats.bytes, stats.peak_bytes, stats.allocations),
              std::tuple(1U, 3U, 70 * kMiB + 3, 2U));
    EXPECT_GT(stats.reserved_bytes, 70 * kMiB);

    HL_ASSERT_OK(hl_synchronize(ctx()));
    HL_ASSERT_OK(allocate(ctx(), &large, 70 * kMiB));
    EXPECT_EQ(stats_of(ctx(), kind).reserved_bytes, stats.reserved_bytes);
    HL_ASSERT_OK(hl_free(ctx(), large));
    HL_ASSERT_OK(hl_free(ctx(), small));
    HL_ASSERT_OK(hl_trim(ctx()));
    EXPECT_EQ(stats_of(ctx(), kind).reserved_bytes, 0U);
  }
}

TEST(HostPool, HoldsAtMostTwiceThePeak) {
  const OwnedContext ctx = make_context("cpu");
  Random random(1);
  std::vector<void*> blocks(8);
  for (int step = 0; step < 2000; ++step) {
    void*& block = blocks[random.between(0, 7)];
    HL_ASSERT_OK(hl_free(ctx.get(), block));
    HL_ASSERT_OK(hl_alloc(ctx.get(), &block, random.size(1000 * step + 1)));
    const hl_memory_stats stats = stats_of(ctx.get());
    ASSERT_GE(stats.reserved_bytes, stats.bytes);
    ASSERT_LE(stats.reserved_bytes, stats.peak_bytes * 9 / 4 + 1024);
  }
}

TEST_P(Memory, AStrangeBlockIsRefused) {
  void* block = nullptr;
  HL_ASSERT_OK(hl_alloc(ctx(), &block, 100));
  EXPECT_TRUE(refused(hl_free(make_context(name()).get(), block), "did not allocate"));
  HL_ASSERT_OK(hl_free(ctx(), block));
  EXPECT_TRUE(refused(hl_free(ctx(), block), "or has freed"));
}

TEST_P(Memory, RunningOutStatesTheSizesAndHarmsNothing) {
  void* block = nullptr;
  HL_ASSERT_OK(hl_alloc(ctx(), &block, 4004));
  const size_t total = device().context().info().total_bytes;
  for (const size_t bytes : {on_gpu() ? total : size_t{1} << 50, size_t{1} << 50, SIZE_MAX}) {
    void* vast = block;
    EXPECT_TRUE(
        refused(hl_alloc(ctx(), &vast, bytes),
                detail::text("hl_alloc: out of memory: ", bytes, " bytes were asked for on ",
                             name(), "; the context has 4004 in use, and "),
                HL_ERROR_OUT_OF_MEMORY));
    EXPECT_EQ(vast, nullptr);
  }
  void* pinned = nullptr;
  EXPECT_TRUE(refused(hl_alloc_pinned(ctx(), &pinned, size_t{1} << 50), "pinned bytes",
                      HL_ERROR_OUT_OF_MEMORY));
  EXPECT_LT(stats_of(ctx()).reserved_bytes, 100 * kMiB);

  std::vector<float> values(1000);
  std::iota(values.begin(), values.end(), 0);
  const hl_view x{block, 1, 1000, 1000, HL_F32};
  const hl_view sum = detail::block_of(x, 0, 1000, 1, 1);
  HL_ASSERT_OK(hl_transfer(ctx(), x, {values.data(), 1, 1000, 1000, HL_F32}));
  HL_ASSERT_OK(hl_row_sum(ctx(), sum, x));
  HL_ASSERT_OK(hl_transfer(ctx(), {values.data(), 1, 1, 1, HL_F32}, sum));
  EXPECT_EQ(values[0], 499500);
}

struct CallersAllocator {
  harness::Device& device;
  std::map<void*, std::shared_ptr<char>> blocks;
  void* last_stream;

  hl_allocator hooks() {
    return {[](void* user, size_t bytes, void* stream) -> void* {
              auto& self = *static_cast<CallersAllocator*>(user);
              self.last_stream = stream;
              if (bytes > kMiB) return nullptr;
              const std::shared_ptr<char> block = self.device.allocate(static_cast<int64_t>(bytes));
              return (self.blocks[block.get()] = block).get();
            },
            [](void* user, void* block, size_t /*bytes*/, void* /*stream*/) {
              EXPECT_EQ(static_cast<CallersAllocator*>(user)->blocks.erase(block), 1U);
            },
            this};
  }
};

TEST_P(Memory, EachBlockGoesBackToItsOwnAllocator) {
  CallersAllocator callers{device(), {}, &callers};
  OwnedContext own = make_context(name());
  void* blocks[4] = {};
  HL_ASSERT_OK(hl_alloc(own.get(), &blocks[0], 10));
  hl_allocator hooks = callers.hooks();
  HL_ASSERT_OK(hl_set_allocator(own.get(), HL_MEMORY_DEVICE, &hooks));
  HL_ASSERT_OK(hl_alloc(own.get(), &blocks[1], 10));
  HL_ASSERT_OK(hl_alloc(own.get(), &blocks[2], 10));
  EXPECT_EQ(callers.last_stream, Device::borrow(own.get()).stream());
  EXPECT_TRUE(refused(hl_alloc(own.get(), &blocks[3], 2 * kMiB),
                      "the caller's allocator is out of memory", HL_ERROR_OUT_OF_MEMORY));
  HL_ASSERT_OK(hl_free(own.get(), blocks[0]));
  HL_ASSERT_OK(hl_set_allocator(own.get(), HL_MEMORY_DEVICE, nullptr));
  HL_ASSERT_OK(hl_alloc(own.get(), &blocks[3], 10));
  HL_ASSERT_OK(hl_free(own.get(), blocks[1]));
  EXPECT_THAT(callers.blocks, testing::ElementsAre(testing::Key(blocks[2])));
  own.reset();
  EXPECT_TRUE(callers.blocks.empty());
  hooks.release = nullptr;
  EXPECT_TRUE(
      refused(hl_set_allocator(ctx(), HL_MEMORY_DEVICE, &hooks), "allocator->release is null"));
}

TEST_P(Memory, TransfersOfAnyLayoutLeavePaddingAlone) {
  const std::unique_ptr<harness::Device> host = harness::open_cpu();
  Random random(2);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 30; ++trial) {
      const Layout shape = trial == 0 ? Layout{3, 0} : random.shape(trial < 4 ? 200000 : 5000);
      const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
      const auto source = whole_numbers<T>(*host, layout(), random, 100);
      TestMatrix<T> first(device(), layout());
      TestMatrix<T> second(device(), layout());
      TestMatrix<T> back(*host, layout());
      HL_ASSERT_OK(hl_transfer(ctx(), c(first), c(source)));
      HL_ASSERT_OK(hl_transfer_async(ctx(), c(second), c(first)));
      HL_ASSERT_OK(hl_transfer(ctx(), c(back), c(second)));
      ASSERT_TRUE(back.is(source));
      ASSERT_TRUE(first.is(source));
      ASSERT_TRUE(second.is(source));
    }
  });
}

TEST_P(Memory, PinnedMemoryServesBothSides) {
  void* block = nullptr;
  HL_ASSERT_OK(hl_alloc_pinned(ctx(), &block, 6 * sizeof(float)));
  auto* values = static_cast<float*>(block);
  std::iota(values, values + 6, 1);
  const hl_view pinned{block, 2, 2, 3, HL_F32};
  const TestMatrix<float> x(device(), {2, 2});
  HL_ASSERT_OK(hl_transfer_async(ctx(), c(x), pinned));
  HL_ASSERT_OK(hl_square(ctx(), c(x), c(x)));
  HL_ASSERT_OK(hl_transfer_async(ctx(), pinned, c(x)));
  HL_ASSERT_OK(hl_negate(ctx(), pinned, pinned));
  HL_ASSERT_OK(hl_synchronize(ctx()));
  EXPECT_THAT(std::vector(values, values + 6), testing::ElementsAre(-1, -4, 3, -16, -25, 6));
}

TEST_P(Memory, BadTransfersAreNamed) {
  const TestMatrix<float> x(device(), {3, 4});
  const TestMatrix<int> indices(device(), {3, 4});
  const auto columns = [&](int first, int count) {
    return detail::block_of(c(x), 0, first, 3, count);
  };
  EXPECT_TRUE(refused(hl_transfer(ctx(), c(x), c(indices)), "from is int32, but to is float32"));
  EXPECT_TRUE(refused(hl_transfer(ctx(), columns(0, 2), columns(2, 1)), "from is 3 x 1"));
  EXPECT_TRUE(refused(hl_transfer(ctx(), columns(0, 2), columns(1, 2)), "overlaps from"));
  EXPECT_TRUE(refused(hl_transfer(ctx(), {nullptr, 3, 4, 4, HL_F32}, c(x)), "to is null"));
}

}  // namespace
}  // namespace hl::test
