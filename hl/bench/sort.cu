// Times the sort of one row of floats beside CUB's on the GPU, and std::sort on the CPU.

#include <algorithm>

#include "hl/harness/device.h"
#include "hl/harness/program.h"
#include "hl_matrix.h"

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#pragma nv_diag_suppress 737  // A harmless using-declaration in the macros of gflags.
#endif

DEFINE_string(device, "cpu", "cpu or cuda");

namespace hl::bench {
namespace {

double time_peer(harness::Device& device, Vector<float>& out, const Vector<float>& x) {
#ifdef __CUDACC__
  if (device.place() == Place::gpu) {
    size_t bytes = 0;
    const auto sort = [&](void* scratch) {
      gpu::check("CUB", cub::DeviceRadixSort::SortKeys(scratch, bytes, x.data(), out.data(),
                                                       static_cast<uint32_t>(x.size()), 0, 32,
                                                       device.context().stream()));
    };
    sort(nullptr);
    Array<char> scratch(static_cast<int64_t>(bytes), device.context());
    return device.time_us([&](int) { sort(scratch.data()); }, 1);
  }
#endif
  return device.time_us(
      [&](int) { std::sort(out.begin(), std::copy(x.begin(), x.end(), out.begin())); }, 1);
}

void run() {
  const auto device = harness::open_device(FLAGS_device);
  std::printf("count,us,peer_us\n");
  for (const int count : {10000, 1000000, 10000000}) {
    Vector<float> x(count, device->context());
    Vector<float> out = x;
    Vector<float> peers = x;
    rand_normal(x, 1);
    const double us = device->time_us([&](int) { row_sort(out, x); }, 1);
    const double peer_us = time_peer(*device, peers, x);
    if (out.to_host() != peers.to_host()) throw Error("hl and its peer disagree");
    std::printf("%d,%.1f,%.1f\n", count, us, peer_us);
  }
}

}  // namespace
}  // namespace hl::bench

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "times hl's sort beside a peer", hl::bench::run);
}
