// Standardises the Fashion-MNIST images pixel by pixel, applies an activation, and takes each
// image's norm: on the CPU, and on the GPU if there is one.

#include <hl_matrix_apply.cuh>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "hl/examples/idx.h"
#include "hl/harness/device.h"
#include "hl/harness/program.h"

DEFINE_string(data_dir, "/usr/share/datasets/fashion-mnist",
              "the folder that holds train-images-idx3-ubyte, gzipped or not");

namespace {

using hl::harness::Buffer;
using hl::harness::Device;

// The small constant keeps a pixel that never varies at zero.
struct Standardise {
  template <class T>
  HL_HOST_DEVICE void operator()(T& z, T x, T mean, T variance) const {
    z = (x - mean) * hl::rsqrt(variance + T(1e-5));
  }
};

// An activation of this program's own: the identity, with a soft dip below zero.
struct Dip {
  template <class T>
  HL_HOST_DEVICE void operator()(T& y, T z) const {
    y = z < 0 ? z * hl::exp(z) : z;
  }
};

// A saver has the last word on each result: this one turns a sum of squares into a norm.
struct SquareRoot {
  template <class T>
  HL_HOST_DEVICE T operator()(T /*old*/, T sum) const {
    return hl::sqrt(sum);
  }
};

struct Step {
  const char* name;
  Buffer<float> result;
  int64_t floats_moved;
  std::function<void()> run;
};

// Each view knows its device, so the same calls serve both.
std::vector<Step> steps_on(Device& device, const Buffer<float>& pixels, int64_t rows,
                           int64_t cols) {
  const int64_t all = rows * cols;
  const Buffer<float> means(device, cols);
  const Buffer<float> variances(device, cols);
  const Buffer<float> standardised(device, all);
  const Buffer<float> activated(device, all);
  const Buffer<float> norms(device, rows);
  const hl::View<float> x = pixels.view(rows, cols);
  const hl::View<float> mean = means.view(1, cols);
  const hl::View<float> variance = variances.view(1, cols);
  const hl::View<float> z = standardised.view(rows, cols);
  const hl::View<float> y = activated.view(rows, cols);
  const hl::View<float> norm = norms.view(rows, 1);
  const hl::map::identity identity;
  const hl::saver::assign assign;
  return {
      {"pixel mean", means, all + cols,
       [=] { hl::reduce_columns(hl::aggregate::mean{}, identity, assign, mean, x); }},
      {"pixel variance", variances, all + cols,
       [=] { hl::reduce_columns(hl::aggregate::variance{}, identity, assign, variance, x); }},
      {"standardise", standardised, 2 * all + 2 * cols,
       [=] { hl::apply(Standardise{}, z, x, mean, variance); }},
      {"activation", activated, 2 * all, [=] { hl::apply(Dip{}, y, z); }},
      {"image norm", norms, all + rows,
       [=] { hl::reduce_rows(hl::aggregate::sum{}, hl::map::square{}, SquareRoot{}, norm, y); }},
  };
}

using Results = std::vector<std::pair<const char*, std::vector<float>>>;

Results run_and_report(Device& device, const std::vector<float>& pixels, int64_t rows) {
  std::printf("\n%s\n  %-15s %10s %10s %10s %10s %8s %13s\n", device.description().c_str(), "step",
              "min", "mean", "max", "us", "GB/s", "ceiling GB/s");
  const Buffer<float> on_device(device, pixels);
  Results results;
  for (const Step& step :
       steps_on(device, on_device, rows, static_cast<int64_t>(pixels.size()) / rows)) {
    const double us = device.time_us([&](int /*set*/) { step.run(); }, 1);
    const int64_t bytes = step.floats_moved * static_cast<int64_t>(sizeof(float));
    const double kilobytes = static_cast<double>(bytes) / 1e3;
    const std::vector<float>& values =
        results.emplace_back(step.name, step.result.to_host()).second;
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    std::printf("  %-15s %10.5f %10.5f %10.5f %10.1f %8.1f %13.1f\n", step.name, *low, mean, *high,
                us, kilobytes / us, kilobytes / device.ceiling_us(bytes));
  }
  return results;
}

// NaN in either result gives NaN.
float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  const auto count = static_cast<int>(a.size());
  float largest = 0;
  hl_cpu_matrix_row_op(hl::aggregate::max{}, hl::map::abs_diff{}, hl::saver::assign{}, 1, count,
                       &largest, 1, a.data(), count, b.data(), count);
  return largest;
}

void run() {
  const std::filesystem::path path =
      hl::examples::find_idx_file(FLAGS_data_dir, "train-images-idx3-ubyte");
  const hl::examples::Images images = hl::examples::read_idx_images(path);
  std::printf("%d images of %d x %d from %s\n", images.count, images.height, images.width,
              path.c_str());
  std::vector<float> pixels(images.pixels.begin(), images.pixels.end());
  hl::apply(hl::unary::scale{1.0 / 255},
            hl::cpu_view(pixels.data(), 1, static_cast<int64_t>(pixels.size())));

  const Results on_cpu = run_and_report(*hl::harness::open_device("cpu"), pixels, images.count);
  if (!hl::gpu::available()) {
    std::printf("\nNo GPU is available, so there is nothing to compare.\n");
    return;
  }
  const Results on_gpu = run_and_report(*hl::harness::open_device("cuda"), pixels, images.count);
  std::printf("\nLargest CPU-GPU difference\n");
  for (size_t i = 0; i < on_cpu.size(); ++i) {
    std::printf("  %-15s %10.2e\n", on_cpu[i].first,
                largest_difference(on_cpu[i].second, on_gpu[i].second));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "runs hl's main job on the Fashion-MNIST images",
                                  run);
}
