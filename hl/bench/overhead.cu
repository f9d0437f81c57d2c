// Times what libhl adds: to a template's call, to a bare product, and for memory. The two sides of
// a comparison take turns, so that a slow moment of the machine falls on both.

#include <hl_matrix.h>

#include <cstdio>

#include "hl/harness/device.h"
#include "hl/harness/program.h"
#include "hl/harness/stopwatch.h"
#include "hl/harness/templates.h"
#include "hl/runtime/shared_library.h"

#ifdef __CUDACC__
#include <cublas_v2.h>
#pragma nv_diag_suppress 737  // A harmless using-declaration in the macros of gflags.
#endif

DEFINE_string(device, "auto", "cpu, cuda or auto");
DEFINE_int32(largest, 2048, "the largest side of a product");

namespace hl::bench {
namespace {

using detail::text;

/// The median microseconds of each call, over rounds of `count`. With `wait`, that includes the
/// GPU's work.
template <class... Call>
std::vector<double> take_turns(const Device& device, int count, int rounds, bool wait,
                               Call... calls) {
  std::vector<double> samples[sizeof...(Call)];
  const auto sample = [&](auto& call) {
    device.synchronize();
    return harness::mean_us(1,
                            [&] {
                              for (int i = 0; i < count; ++i) call();
                              if (wait) device.synchronize();
                            }) /
           count;
  };
  (sample(calls), ...);
  for (int round = 0; round < rounds; ++round) {
    int which = 0;
    (samples[which++].push_back(sample(calls)), ...);
  }
  std::vector<double> medians;
  for (const std::vector<double>& of_one : samples) medians.push_back(harness::median(of_one));
  return medians;
}

template <class On>
void time_calls(const Device& device) {
  const gpu::StreamScope scope(device.stream());
  hl_context* ctx = device.context();
  Matrix<float> x(1, 16, device);
  Matrix<float> y(1, 16, device);
  Matrix<float> sum(1, 1, device);
  const hl_view x_view = c_view(x.view());
  const hl_view y_view = c_view(y.view());
  const hl_view sum_view = c_view(sum.view());
  // As in a real program, the compiler does not know the shape.
  const MatrixDim dim = x.dim();
  const auto report = [&](const char* name, auto... calls) {
    const std::vector<double> us = take_turns(device, 200, 1001, false, calls...);
    std::printf("%-12s %10.0f %10.0f %10.0f\n", name, 1e3 * us[0], 1e3 * us[1], 1e3 * us[2]);
  };
  std::printf("\n%-12s %10s %10s %10s\n", "ns a call", "template", "C", "class");
  report(
      "relu",
      [&] {
        On::binary(binary::relu{}, y.data(), x.data(), dim.rows, dim.cols, dim.stride, dim.stride);
      },
      [&] { detail::check(hl_relu(ctx, y_view, x_view)); }, [&] { relu(y, x); });
  report(
      "add",
      [&] {
        On::ternary(ternary::add{}, y.data(), x.data(), x.data(), dim.rows, dim.cols, dim.stride,
                    dim.stride, dim.stride);
      },
      [&] { detail::check(hl_add(ctx, y_view, x_view, x_view)); }, [&] { add(y, x, x); });
  report(
      "row_sum",
      [&] {
        On::rows(aggregate::sum{}, map::identity{}, saver::assign{}, dim.rows, dim.cols, sum.data(),
                 1, x.data(), dim.stride);
      },
      [&] { detail::check(hl_row_sum(ctx, sum_view, x_view)); }, [&] { row_sum(sum, x); });
  report(
      "col_sum",
      [&] {
        On::columns(aggregate::sum{}, map::identity{}, saver::assign{}, dim.rows, dim.cols,
                    y.data(), x.data(), dim.stride);
      },
      [&] { detail::check(hl_col_sum(ctx, y_view, x_view)); }, [&] { col_sum(y, x); });
}

void time_memory(const Device& device) {
  std::printf("\n%-24s %10s %10s %10s\n", "us to allocate and free", "device", "pinned", "Matrix");
  for (const int bytes : {1 << 10, 1 << 20, 1 << 28}) {
    const auto cycle = [&](auto allocate) {
      return [&device, bytes, allocate] {
        void* block = nullptr;
        detail::check(allocate(device.context(), &block, bytes));
        detail::check(hl_free(device.context(), block));
      };
    };
    const std::vector<double> us = take_turns(
        device, bytes < 1 << 28 ? 100 : 10, 101, false, cycle(hl_alloc), cycle(hl_alloc_pinned),
        [&] { Matrix<float>(1, bytes / 4, device, Contents::uninitialized); });
    std::printf("%-24s %10.2f %10.2f %10.2f\n", text(bytes, " bytes").c_str(), us[0], us[1], us[2]);
  }
}

void time_transfers(const Device& device) {
  constexpr int kElements = 1 << 23;
  std::printf("\n%-24s %10s %10s\n", "GB/s, 32 MiB", "from host", "to host");
  for (const auto& [cols, host_padding, padding] :
       {std::tuple(4096, 0, 0), {4096, 1, 1}, {64, 1, 1}, {4, 1, 0}, {4, 0, 1}}) {
    const int ld = cols + host_padding;
    std::vector<float> host(size_t{kElements} / cols * ld, 1);
    Matrix<float> memory(kElements / cols, cols + padding, device);
    MatrixView<float> x = memory.col_range(0, cols);
    const std::vector<double> us = take_turns(
        device, 1, 5, true, [&] { x.copy_from_host(host.data(), ld); },
        [&] { x.copy_to_host(host.data(), ld); });
    std::printf("%-24s %10.1f %10.1f\n", text(cols, " of ", ld, " to ", x.ld()).c_str(),
                kElements * 4e-3 / us[0], kElements * 4e-3 / us[1]);
  }
}

/// bare(c, a, b) sets c = a * b.
template <class T, class Bare>
void time_products(const Device& device, Bare bare) {
  const int side = FLAGS_largest;
  for (const auto& [m, n, k] : {std::tuple(32, 32, 32),
                                {128, 512, 784},
                                {side / 2 - 1, side / 2 + 1, side / 2},
                                {side, side, side},
                                {side, 1, side}}) {
    Matrix<T> a(m, k, device);
    Matrix<T> b(k, n, device);
    Matrix<T> c(m, n, device);
    rand_normal(a, 1);
    rand_normal(b, 2);
    const auto ours = [&] { gemm(c, a, b); };
    const int count = static_cast<int>(2000 / take_turns(device, 2, 1, true, ours)[0]) + 1;
    const std::vector<double> us =
        take_turns(device, count, 41, true, ours, [&] { bare(c, a, b); });
    std::printf("%-32s %10.2f %10.2f %10.3f\n",
                text(detail::name_of(dtype_of<T>), ' ', m, 'x', n, 'x', k).c_str(), us[0], us[1],
                us[0] / us[1]);
  }
}

void time_cpu_products(const Device& device) {
  const char* chosen = std::getenv("HL_CBLAS");
  const detail::SharedLibrary blas("products", {chosen != nullptr ? chosen : HL_CBLAS_LIBRARY},
                                   "install it");
  void (*sgemm)(int, int, int, int, int, int, float, const float*, int, const float*, int, float,
                float*, int);
  void (*sgemv)(int, int, int, int, float, const float*, int, const float*, int, float, float*,
                int);
  blas.find(sgemm, "cblas_sgemm");
  blas.find(sgemv, "cblas_sgemv");
  time_products<float>(device, [&](auto& c, auto& a, auto& b) {
    const auto [m, k, lda] = a.dim();
    const int n = b.dim().cols;
    if (n == 1) return sgemv(101, 111, m, k, 1, a.data(), lda, b.data(), 1, 0, c.data(), 1);
    sgemm(101, 111, 111, m, n, k, 1, a.data(), lda, b.data(), n, 0, c.data(), n);
  });
}

#ifdef __CUDACC__
void time_gpu_products(const Device& device) {
  cublasHandle_t handle = nullptr;
  if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) throw Error("cuBLAS did not start");
  cublasSetStream(handle, device.stream());
  // Accumulate in float throughout, as hl does.
  cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  const float one = 1;
  const float zero = 0;
  time_products<float>(device, [&](auto& c, auto& a, auto& b) {
    const auto [m, k, lda] = a.dim();
    const int n = b.dim().cols;
    return n == 1 ? cublasSgemv(handle, CUBLAS_OP_T, k, m, &one, a.data(), lda, b.data(), 1, &zero,
                                c.data(), 1)
                  : cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data(), n,
                                a.data(), lda, &zero, c.data(), n);
  });
  time_products<bfloat16>(device, [&](auto& c, auto& a, auto& b) {
    const auto [m, k, lda] = a.dim();
    const int n = b.dim().cols;
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data(), CUDA_R_16BF, n,
                        a.data(), CUDA_R_16BF, lda, &zero, c.data(), CUDA_R_16BF, n,
                        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });
  cublasDestroy(handle);
}
#endif

void run() {
  if (FLAGS_largest < 4)
    throw Error(text("--largest is ", FLAGS_largest, "; it must be 4 or more"));
  const Device device(FLAGS_device);
  std::printf("%s\n", device.info().description);
  auto* calls = time_calls<harness::OnCpu>;
  auto* products = time_cpu_products;
#ifdef __CUDACC__
  if (device.place() == Place::gpu) {
    gpu::check("choosing the GPU", cudaSetDevice(device.gpu()));
    calls = time_calls<harness::OnGpu>;
    products = time_gpu_products;
  }
#endif
  calls(device);
  time_memory(device);
  time_transfers(device);
  std::printf("\n%-32s %10s %10s %10s\n", "us a product, m x n x k", "hl", "bare", "ratio");
  products(device);
}

}  // namespace
}  // namespace hl::bench

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "times what libhl adds to a call", hl::bench::run);
}
