// Streams, graphs, threads and errors on the GPU, and the GPU against the CPU.

#include <thread>

#include "hl/harness/cuda_handles.h"
#include "hl/test/reduce_support.h"

namespace hl::test {
namespace {

using harness::capture;
using harness::make_stream;
using harness::OwnedGraph;
using harness::OwnedStream;

class Gpu : public OnGpuOnly {};

// Large enough that both sums are split over blocks, and so use the workspace.
struct SplitSums {
  static constexpr int kRows = 600;
  static constexpr int kCols = 1000;

  explicit SplitSums(harness::Device& device)
      : x(device, {kRows, kCols}, constant(0)),
        by_column(device, {1, kCols}),
        total(device, {1, 1}) {}

  // Each kernel depends on the one before.
  void step() const {
    hl::apply(unary::add_scalar{1}, x.view());
    reduce_columns(aggregate::sum{}, map::identity{}, saver::assign{}, by_column.view(), x.view());
    reduce_rows(aggregate::sum{}, map::identity{}, saver::assign{}, total.view(),
                gpu_view(x.data(), 1, int64_t{kRows} * kCols));
  }

  void expect_after(int steps) {
    EXPECT_TRUE(by_column.is_all(steps * kRows));
    EXPECT_TRUE(total.is_all(steps * kRows * kCols));
  }

  TestMatrix<int> x;
  TestMatrix<int> by_column;
  TestMatrix<int> total;
};

__global__ void wait_for_flag(const volatile int* flag) {
  while (*flag == 0) {
  }
}

TEST_F(Gpu, CallsAreQueuedOnTheCurrentStream) {
  auto x = row_of<float>(device(), {3});
  hl::apply(unary::add_scalar{1}, x.view());  // Loading a kernel may wait for the device.
  gpu::synchronize();
  int* flag = nullptr;
  HL_CHECK_CUDA(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  const OwnedStream stream = make_stream();
  wait_for_flag<<<1, 1, 0, stream.get()>>>(flag);
  {
    const gpu::StreamScope scope(stream.get());
    hl::apply(unary::add_scalar{1}, x.view());
  }
  EXPECT_EQ(gpu::stream(), nullptr);
  EXPECT_TRUE(x.is_all(4));
  *static_cast<volatile int*>(flag) = 1;
  HL_CHECK_CUDA(cudaStreamSynchronize(stream.get()));
  EXPECT_TRUE(x.is_all(5));
  HL_CHECK_CUDA(cudaFreeHost(flag));
}

struct OneAboveMean {
  HL_HOST_DEVICE void operator()(int& x, int total) const { x = total / 5001 + 1; }
};

TEST_F(Gpu, OverlappedLaunchesKeepTheirOrder) {
  const OwnedStream stream = make_stream();
  const gpu::StreamScope scope(stream.get());
  TestMatrix<int> a(device(), {1, 5001}, constant(0));
  TestMatrix<int> sum(device(), {1, 1});
  for (int i = 0; i < 2000; ++i) {
    reduce_rows(aggregate::sum{}, map::identity{}, saver::assign{}, sum.view(), a.view());
    hl::apply(OneAboveMean{}, a.view(), sum.view());
  }
  EXPECT_TRUE(a.is_all(2000));
}

TEST_F(Gpu, GraphsFromOneStreamReplaySideBySide) {
  const OwnedStream streams[] = {make_stream(), make_stream(), make_stream()};
  const gpu::StreamScope scope(streams[2].get());
  SplitSums sums[] = {SplitSums(device()), SplitSums(device()), SplitSums(device())};
  const OwnedGraph graphs[] = {capture([&] { sums[0].step(); }), capture([&] { sums[1].step(); })};
  for (int step = 1; step <= 50; ++step) {
    for (const int i : {0, 1}) HL_CHECK_CUDA(cudaGraphLaunch(graphs[i].get(), streams[i].get()));
    sums[2].step();
    if (step == 1) HL_CHECK_CUDA(cudaGraphLaunch(graphs[1].get(), streams[1].get()));
    HL_CHECK_CUDA(cudaDeviceSynchronize());
    sums[0].expect_after(step);
    sums[1].expect_after(step + 1);
    sums[2].expect_after(step);
  }
}

struct ChangesBoth {
  HL_HOST_DEVICE void operator()(float& x, float& y) const { x = ++y; }
};

TEST_F(Gpu, AFaultInAGraphIsReported) {
  const OwnedStream stream = make_stream();
  const gpu::StreamScope scope(stream.get());
  const TestMatrix<float> a(device(), {4, 4});
  const auto row = row_of<float>(device(), {1, 2, 3, 4});
  const OwnedGraph graph = capture([&] { hl::apply(ChangesBoth{}, a.view(), row.view()); });
  EXPECT_EQ(error_of(gpu::synchronize), "no error");
  HL_CHECK_CUDA(cudaGraphLaunch(graph.get(), stream.get()));
  EXPECT_THAT(error_of(gpu::synchronize), testing::HasSubstr("changed view 2"));
  EXPECT_EQ(error_of(gpu::synchronize), "no error");
}

TEST_F(Gpu, ThreadsOnTheirOwnStreamsAndOnOne) {
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([this, i] {
      const OwnedStream own = make_stream();
      const gpu::Stream choices[] = {own.get(), nullptr, cudaStreamPerThread};
      const gpu::StreamScope scope(choices[i % 3]);
      SplitSums sums(device());
      for (int step = 1; step <= 50; ++step) {
        sums.step();
        sums.expect_after(step);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

int64_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  HL_CHECK_CUDA(cudaDeviceSynchronize());
  HL_CHECK_CUDA(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free);
}

TEST_F(Gpu, MemoryStopsGrowingWithStreamsAndGraphs) {
  SplitSums sums(device());
  const auto use_streams = [&] {
    for (int i = 0; i < 150; ++i) {
      const OwnedStream stream = make_stream();
      const gpu::StreamScope scope(stream.get());
      sums.step();
      HL_CHECK_CUDA(cudaGraphLaunch(capture([&] { sums.step(); }).get(), stream.get()));
      gpu::synchronize();
    }
  };
  use_streams();
  const int64_t before = free_bytes();
  use_streams();
  EXPECT_LT(before - free_bytes(), 32 << 20);
  sums.expect_after(600);
}

TEST_F(Gpu, AnEarlierErrorIsNotBlamedOnTheNextCall) {
  void* too_much = nullptr;
  EXPECT_EQ(cudaMalloc(&too_much, size_t{1} << 50), cudaErrorMemoryAllocation);
  const TestMatrix<float> x(device(), {1, 1000}, [](int, int j) { return j; });
  EXPECT_TRUE(kAxes[0].reduce<float>(device(), aggregate::sum{}, x).is_all(499500));
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
}

TEST_F(Gpu, WorksAfterADeviceReset) {
  for (int round = 0; round < 2; ++round) {
    {
      SplitSums sums(device());
      sums.step();
      sums.expect_after(1);
    }
    HL_CHECK_CUDA(cudaDeviceReset());
  }
}

struct Mish {
  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T x) const {
    out = x * hl::tanh(hl::softplus(x));
  }
};

TEST_F(Gpu, AgreesWithTheCpu) {
  const std::unique_ptr<harness::Device> cpu = harness::open_device("cpu");
  const auto check = [&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 20; ++trial) {
      const auto run = [&](harness::Device& on) {
        Random random(trial);
        const Layout shape = random.shape(50000);
        const auto x = uniform<T>(on, random.layout(shape.rows, shape.cols), random, 0.1, 9);
        TestMatrix<T> y(on, random.layout(shape.rows, shape.cols));
        hl::apply(Mish{}, y.view(), x.view());
        return std::vector<TestMatrix<T>>{y, kAxes[0].reduce<T>(on, aggregate::mean{}, x),
                                          kAxes[1].reduce<T>(on, aggregate::mean{}, x)};
      };
      auto on_cpu = run(*cpu);
      auto on_gpu = run(device());
      const double relative = is_16_bit_v<T> ? epsilon<T>() : 10 * epsilon<T>();
      for (size_t k = 0; k < on_cpu.size(); ++k) {
        ASSERT_TRUE(on_gpu[k].is_near(on_cpu[k].fetch(),
                                      [&](int i, int j) { return relative * on_cpu[k](i, j); }));
      }
    }
  };
  for_each_floating_type(check);
}

}  // namespace
}  // namespace hl::test
