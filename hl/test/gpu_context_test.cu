// What a context on the GPU owes to streams, graphs and the host program.

#include <cudaTypedefs.h>

#include <thread>

#include "hl/harness/cuda_handles.h"
#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using harness::make_stream;
using harness::OwnedStream;

class GpuContext : public OnGpuOnly {
 protected:
  hl_context* ctx() const { return device().context().context(); }
};

__global__ void spin(int64_t cycles) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) {
  }
}

// Whatever is queued next is still waiting, for some 30 ms, when the host goes on.
void delay(gpu::Stream stream) { spin<<<1, 1, 0, stream>>>(50000000); }

// Loading a kernel may wait for the device, which would hide a race.
void load_kernels(const Device& device) {
  Matrix<float> x(1, 4096, device);
  fill(x, 1);
  x += x;
  delay(device.stream());
  device.synchronize();
}

TEST_F(GpuContext, WorkMovesToTheCallersStreamInOrder) {
  const Device device("cuda:0");
  load_kernels(device);
  const gpu::Stream own = device.stream();
  const OwnedStream stream = make_stream();
  Matrix<float> x(1, 4096, device);
  delay(own);
  fill(x, 1);
  device.set_stream(stream.get());
  EXPECT_EQ(device.stream(), stream.get());
  x += x;
  EXPECT_EQ(cudaStreamQuery(stream.get()), cudaErrorNotReady);
  device.set_stream(nullptr);
  x += x;
  device.use_own_stream();
  EXPECT_EQ(device.stream(), own);
  EXPECT_THAT(x.to_host(), testing::Each(4));
  EXPECT_EQ(gpu::stream(), nullptr);
}

TEST_F(GpuContext, AnEventIsPendingUntilItsWorkIsDone) {
  load_kernels(device().context());
  const OwnedEvent event = make_event(ctx());
  delay(device().context().stream());
  HL_ASSERT_OK(hl_event_record(ctx(), event.get()));
  int reached = -1;
  HL_ASSERT_OK(hl_event_query(event.get(), &reached));
  EXPECT_EQ(reached, 0);
  const OwnedContext cpu = make_context("cpu");
  HL_ASSERT_OK(hl_wait_event(cpu.get(), event.get()));
  HL_ASSERT_OK(hl_event_query(event.get(), &reached));
  EXPECT_EQ(reached, 1);
  EXPECT_TRUE(
      refused(hl_event_record(cpu.get(), event.get()), "event is on cuda:0, but ctx is on cpu"));
}

TEST_F(GpuContext, MatricesOfTwoContextsStayInOrder) {
  const Device first("cuda:0");
  const Device second("cuda:0");
  load_kernels(first);
  Matrix<float> a(1, 4096, first);
  Matrix<float> b(1, 4096, second);
  Matrix<float> copied(1, 4096, second);
  delay(first.stream());
  fill(a, 1);
  delay(second.stream());
  delay(second.stream());
  b += a;
  fill(a, 5);
  delay(first.stream());
  a += a;
  copied.copy_from(a);
  EXPECT_THAT(b.to_host(), testing::Each(1));
  EXPECT_THAT(copied.to_host(), testing::Each(10));
}

TEST_F(GpuContext, ThePoolDoesNotReuseALiveBlock) {
  constexpr int64_t kCount = 1 << 20;
  const Device slow("cuda:0");
  const Device quick("cuda:0");
  load_kernels(slow);
  for (const auto allocate : {hl_alloc, hl_alloc_pinned}) {
    std::thread([&] {
      void* block = nullptr;
      HL_ASSERT_OK(allocate(slow.context(), &block, kCount * sizeof(float)));
      delay(slow.stream());
      HL_ASSERT_OK(hl_fill(slow.context(), {block, 1, kCount, kCount, HL_F32}, 1));
      HL_ASSERT_OK(hl_free(slow.context(), block));
    }).join();
    void* block = nullptr;
    HL_ASSERT_OK(allocate(quick.context(), &block, kCount * sizeof(float)));
    MatrixView<float> x(static_cast<float*>(block), 1, kCount, kCount, quick);
    if (allocate == hl_alloc) fill(x, 2);
    if (allocate == hl_alloc_pinned) std::fill_n(x.data(), kCount, 2);
    HL_CHECK_CUDA(cudaDeviceSynchronize());
    EXPECT_THAT(x.to_host(), testing::Each(2));
  }
}

TEST_F(GpuContext, AHostPointerIsRefusedAndTheContextLives) {
  int reaches_host = 0;
  HL_CHECK_CUDA(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, 0));
  std::vector<float> host(size_t{4} << 20, 3);
  const hl_view middle{&host[host.size() / 2], 1, 4, 4, HL_F32};
  TestMatrix<float> out(device(), {1, 4});
  const hl_status status = hl_relu(ctx(), c(out), middle);
  if (reaches_host == 0) {
    EXPECT_TRUE(refused(status, "which cuda:0 cannot reach: it is host memory"));
    HL_ASSERT_OK(hl_transfer(ctx(), c(out), middle));
  }
  EXPECT_TRUE(out.is_all(3));
}

TEST_F(GpuContext, CallsCanBeCapturedWithNoWarmUp) {
  const Device device("cuda:0");
  device.set_profiling(true);
  const OwnedStream stream = make_stream();
  const gpu::StreamScope scope(stream.get());
  Matrix<float> x(300, 300, device);
  Matrix<float> total(1, 1, device);
  const Matrix<float> others_one({{1}}, Device("cuda:0"));
  auto older = std::make_unique<Matrix<float>>(1 << 13, 1 << 13, device);
  device.synchronize();
  const harness::OwnedGraph graph = harness::capture([&] {
    device.set_stream(stream.get());
    Matrix<float> squared(300, 300, device);
    older.reset();
    x += others_one;
    gemm(squared, x, x);
    all_mean(total, squared.col_range(0, 299));
  });
  for (int i = 0; i < 2; ++i) HL_CHECK_CUDA(cudaGraphLaunch(graph.get(), stream.get()));
  EXPECT_FLOAT_EQ(total.at(0, 0), 1200);
  EXPECT_THAT(device.profile_table(), testing::Not(testing::HasSubstr("hl_gemm")));
  device.use_own_stream();
  device.trim();
  EXPECT_LT(device.memory_stats().reserved_bytes, size_t{1} << 27);
}

TEST_F(GpuContext, AnotherThreadMayWorkDuringACapture) {
  const OwnedStream stream = make_stream();
  const gpu::StreamScope scope(stream.get());
  auto x = row_of<float>(device(), {1});
  const harness::OwnedGraph graph = harness::capture([&] {
    std::thread([] {
      const Device own("cuda:0");
      own.set_profiling(true);
      Matrix<float> a({{1, 2}, {3, 4}}, own);
      Matrix<float> squared(2, 2, own);
      gemm(squared, a, a);
      EXPECT_EQ(all_sum(squared), 54);
      EXPECT_THAT(own.profile_table(), testing::HasSubstr("hl_gemm"));
      own.trim();
      EXPECT_GT(own.info().free_bytes, 0U);
    }).join();
    hl::apply(unary::add_scalar{1}, x.view());
  });
  HL_CHECK_CUDA(cudaGraphLaunch(graph.get(), stream.get()));
  EXPECT_TRUE(x.is_all(2));
}

template <class Function>
Function from_driver(const char* name) {
  void* address = nullptr;
  HL_CHECK_CUDA(cudaGetDriverEntryPointByVersion(name, &address, 11000, cudaEnableDefault));
  return reinterpret_cast<Function>(address);
}

// With one GPU, a second CUDA context stands in for a second device.
TEST_F(GpuContext, TheCurrentCudaContextIsLeftAsFound) {
  TestMatrix<float> x(device(), {8, 8});
  CUcontext callers = nullptr;
  ASSERT_EQ(from_driver<PFN_cuCtxCreate_v3020>("cuCtxCreate")(&callers, 0, 0), CUDA_SUCCESS);
  {
    const OwnedStream foreign = make_stream();
    const OwnedContext fresh = make_context("cuda");
    Matrix<float> ones(8, 8, Device::borrow(fresh.get()));
    fill(ones, 1);
    ones.device().synchronize();
    HL_EXPECT_OK(hl_gemm(ctx(), c(x), In(ones).view, In(ones).view, 0, 0, 1, 0));
    HL_EXPECT_OK(hl_synchronize(ctx()));
    EXPECT_TRUE(refused(hl_set_stream(ctx(), foreign.get()), "not in its primary context"));
  }
  CUcontext current = nullptr;
  from_driver<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&current);
  EXPECT_EQ(current, callers);
  from_driver<PFN_cuCtxDestroy_v4000>("cuCtxDestroy")(callers);
  EXPECT_TRUE(x.is_all(8));
}

TEST_F(GpuContext, ItFreesItsBlocksAfterTheCallersStreamIsGone) {
  OwnedContext own = make_context("cuda:0");
  OwnedStream stream = make_stream();
  void* block = nullptr;
  HL_ASSERT_OK(hl_set_stream(own.get(), stream.get()));
  HL_ASSERT_OK(hl_alloc(own.get(), &block, 400));
  HL_ASSERT_OK(hl_fill(own.get(), {block, 1, 100, 100, HL_F32}, 1));
  stream.reset();
  own.reset();
  HL_CHECK_CUDA(cudaDeviceSynchronize());
  device().context().trim();
  EXPECT_EQ(device().context().memory_stats().reserved_bytes, 0U);
}

}  // namespace
}  // namespace hl::test
