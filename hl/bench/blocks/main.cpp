// Times the symmetric block-sparse product beside a plain read and a peer, and block-diagonal
// products beside a loop of GEMMs.

#include <cmath>
#include <random>

#include "hl/bench/blocks/peer.h"
#include "hl/examples/stencil.h"
#include "hl/harness/program.h"
#include "hl/harness/stopwatch.h"

DEFINE_string(device, "cpu", "cpu or cuda");
DEFINE_int32(threads, 0, "CPU threads; 0 for hl's default");
DEFINE_int32(megabytes, 0, "the least size of a stencil's values; 0 means 2000 on a GPU, else 500");
DEFINE_string(sides, "4,10,20,35,56,126,252", "of the symmetric blocks");

namespace hl::bench {
namespace {

template <class T>
SymdiagMatrix<T> stencil_of(int n, double bytes, const Device& device) {
  const double blocks = bytes / static_cast<double>(symdiag_size(n) * sizeof(T));
  const examples::Stencil stencil(static_cast<int>(std::ceil((std::cbrt(blocks) + 2) / 3)));
  SymdiagMatrix<T> a(n, stencil.row_map, stencil.columns, device);
  rand_normal(a.values(), 1);
  return a;
}

template <class T>
void time_stencils(harness::Device& device, const std::vector<int>& sides) {
  const bool on_gpu = device.place() == Place::gpu;
  auto* time_peer = time_eigen<T>;
  auto* time_read = time_cpu_read;
#ifdef HL_WITH_CUDA
  if (on_gpu) std::tie(time_peer, time_read) = std::pair(&time_cusparse<T>, &time_gpu_read);
#endif
  std::printf("\n%-8s %9s %10s %9s %10s %8s %10s\n", detail::name_of(dtype_of<T>), "nodes", "us",
              "GB/s", "read GB/s", "share", on_gpu ? "cuSPARSE" : "Eigen");
  double log_shares = 0;
  double log_gains = 0;
  for (const int n : sides) {
    const int megabytes = FLAGS_megabytes > 0 ? FLAGS_megabytes : (on_gpu ? 2000 : 500);
    const SymdiagMatrix<T> a = stencil_of<T>(n, 1e6 * megabytes, device.context());
    Matrix<T> x(a.row_nodes(), n, a.device());
    Matrix<T> y = x;
    Matrix<T> peers_y = x;
    rand_normal(x, 2);
    const int64_t value_bytes = a.values().size() * sizeof(T) / 256 * 256;
    const auto bytes = static_cast<double>((a.values().size() + 2 * x.size()) * sizeof(T) +
                                           (a.row_map().size() + a.columns().size()) * sizeof(int));
    const double read_speed =
        static_cast<double>(value_bytes) / time_read(device, a.values().data(), value_bytes);
    const double us = device.time_us([&](int /*set*/) { symdiag_multiply(y, a, x); }, 1);
    const double peers_us = time_peer(device, peers_y, a, x);
    if (!(std::sqrt(all_squared_distance(y, peers_y)) <=
          100 * std::numeric_limits<T>::epsilon() * all_l2_norm(y))) {
      throw Error(detail::text("hl and its peer disagree for n = ", n));
    }
    std::printf("n = %-4d %9d %10.1f %9.1f %10.1f %8.2f %9.2fx\n", n,
                static_cast<int>(a.row_nodes()), us, bytes / us / 1e3, read_speed / 1e3,
                bytes / us / read_speed, peers_us / us);
    log_shares += std::log(bytes / us / read_speed);
    log_gains += std::log(peers_us / us);
  }
  const auto count = static_cast<double>(sides.size());
  std::printf("%-50s %8.2f %9.2fx\n", "geometric mean", std::exp(log_shares / count),
              std::exp(log_gains / count));
}

template <class T>
void time_diagonal(const Device& device) {
  constexpr int kRows = 128;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs should be alike.
  std::uniform_int_distribution<int> side(8, 64);
  std::vector<BlockSize> sizes(256);
  for (BlockSize& size : sizes) size = {side(random), side(random)};
  BlockMatrix<T> b(sizes, device);
  Matrix<T> a(kRows, b.rows(), device);
  Matrix<T> c(kRows, b.cols(), device);
  rand_normal(a, 1);
  rand_normal(b.values(), 2);

  const auto wall_us = [&](auto call) {
    std::vector<double> samples(11);
    for (double& sample : samples) {
      device.synchronize();
      sample = harness::mean_us(1,
                                [&] {
                                  for (int i = 0; i < 10; ++i) call();
                                  device.synchronize();
                                }) /
               10;
    }
    return harness::median(samples);
  };
  const auto report = [&](const char* name, auto whole, auto one_block) {
    const auto loop = [&] {
      for (int k = 0; k < b.block_count(); ++k) {
        Block<T> block = b.block(k);
        one_block(c.col_range(block.col_offset, block.data.cols()),
                  a.col_range(block.row_offset, block.data.rows()), block.data);
      }
    };
    const Recording recorded(device, loop);
    std::printf("%-8s %-16s %10.1f %10.1f %14.1f\n", detail::name_of(dtype_of<T>), name,
                wall_us(whole), wall_us(loop), wall_us([&] { recorded.replay(); }));
  };
  report(
      "gemm_by_blocks", [&] { gemm(c, a, b); },
      [](Out c_part, In a_part, In block) { gemm(c_part, a_part, block); });
  report(
      "gemm_to_blocks", [&] { gemm(b, a, c, true); },
      [](In c_part, In a_part, Out block) { gemm(block, a_part, c_part, true); });
}

void run() {
  std::vector<int> sides;
  std::istringstream list(FLAGS_sides);
  for (std::string item; std::getline(list, item, ',');) {
    int n = 0;
    if (!(std::istringstream(item) >> n) || n < 2 || n > kMaxSymdiagSide)
      throw Error("--sides has \"" + item + "\", which is not from 2 to 32767");
    sides.push_back(n);
  }
  cpu::set_threads(FLAGS_threads);
  const std::unique_ptr<harness::Device> device = harness::open_device(FLAGS_device);
  std::printf("%s\n", device->description().c_str());
  if (!sides.empty()) {
    time_stencils<float>(*device, sides);
    time_stencils<double>(*device, sides);
  }
  std::printf("\n%-25s %10s %10s %14s\n", "us for 256 blocks", "hl", "loop", "replayed loop");
  time_diagonal<float>(device->context());
  time_diagonal<double>(device->context());
}

}  // namespace
}  // namespace hl::bench

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "times the block matrices' products", hl::bench::run);
}
