#include <algorithm>

#include "hl/harness/cuda_handles.h"
#include "hl/harness/device.h"
#include "hl/harness/stopwatch.h"

namespace hl::harness {
namespace {

// The ceiling. A memcpy node in a graph is slower than this at some sizes.
__global__ void copy_kernel(uint4* to, const uint4* from, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i];
}

__global__ void empty_kernel() {}

class GpuDevice : public Device {
 public:
  GpuDevice() : Device(detail::text("cuda:", gpu::current_device("opening the GPU"))) {
    HL_CHECK_CUDA(cudaGetDeviceProperties(&properties_, context().gpu()));
  }

  std::string description() const override { return std::string("GPU (") + properties_.name + ")"; }

  std::shared_ptr<char> allocate(int64_t bytes) override {
    void* memory = nullptr;
    gpu::check(("allocating " + std::to_string(bytes) + " bytes").c_str(),
               cudaMalloc(&memory, std::max<int64_t>(bytes, 1)));
    return {static_cast<char*>(memory), cudaFree};
  }

  void transfer(void* to, const void* from, int64_t bytes) override {
    HL_CHECK_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu::stream()));
    gpu::synchronize();
  }

  // Enough to pass through the L2 cache four times, or 64 for small operands.
  int sets_for(int64_t bytes) const override {
    const int64_t sets = detail::ceil_div(int64_t{4} * properties_.l2CacheSize, bytes + 1);
    return static_cast<int>(std::min<int64_t>(sets, 64));
  }

  // Device time: the calls are replayed from a graph.
  double time_us(const TimedCall& call, int sets) override {
    constexpr double kGraphUs = 2000;
    constexpr int kSamples = 7;
    cudaStream_t stream = context().stream();
    const gpu::StreamScope scope(stream);
    const auto finished_call = [&] {
      call(0);
      gpu::synchronize();
    };
    finished_call();
    const int rounds = static_cast<int>(kGraphUs / (mean_us(1, finished_call) * sets)) + 1;
    const OwnedGraph graph = capture([&] {
      for (int i = 0; i < rounds * sets; ++i) call(i % sets);
    });

    // Replays are queued back to back, so that no sample includes the launch of its graph.
    cudaEvent_t events[kSamples + 1];
    for (cudaEvent_t& event : events) HL_CHECK_CUDA(cudaEventCreate(&event));
    for (cudaEvent_t event : events) {
      HL_CHECK_CUDA(cudaGraphLaunch(graph.get(), stream));
      HL_CHECK_CUDA(cudaEventRecord(event, stream));
    }
    gpu::synchronize();
    std::vector<double> samples;
    for (int i = 0; i < kSamples; ++i) {
      float milliseconds = 0;
      HL_CHECK_CUDA(cudaEventElapsedTime(&milliseconds, events[i], events[i + 1]));
      samples.push_back(1e3 * milliseconds / (rounds * sets));
    }
    for (cudaEvent_t event : events) HL_CHECK_CUDA(cudaEventDestroy(event));
    return median(samples);
  }

 protected:
  void plain_copy(char* to, const char* from, int64_t bytes) override {
    constexpr int kThreads = 256;
    const int64_t count = detail::ceil_div(bytes, sizeof(uint4));
    const auto blocks =
        static_cast<unsigned>(std::max<int64_t>(detail::ceil_div(count, kThreads), 1));
    copy_kernel<<<blocks, kThreads, 0, gpu::stream()>>>(
        reinterpret_cast<uint4*>(to), reinterpret_cast<const uint4*>(from), count);
    HL_CHECK_CUDA(cudaGetLastError());
  }

 private:
  cudaDeviceProp properties_{};
};

}  // namespace

std::unique_ptr<Device> open_gpu() { return std::make_unique<GpuDevice>(); }

HostTimes time_queueing(const Device& device, const TimedCall& call) {
  constexpr int kCalls = 100;  // Few enough that the queue never fills.
  constexpr int kSamples = 41;
  cudaStream_t stream = device.context().stream();
  const gpu::StreamScope scope(stream);
  std::vector<double> calls;
  std::vector<double> launches;
  for (int i = 0; i < kSamples; ++i) {
    calls.push_back(mean_us(kCalls, [&] { call(0); }));
    gpu::synchronize();
    launches.push_back(mean_us(kCalls, [&] { empty_kernel<<<1, 32, 0, stream>>>(); }));
    gpu::synchronize();
  }
  return {median(calls), median(launches)};
}

}  // namespace hl::harness
