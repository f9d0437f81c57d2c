// The headers that hold kernels compile at run time, with nothing but cuda/std. Needs no GPU.

#include <gtest/gtest.h>
#include <nvrtc.h>

#include <string>

namespace {

constexpr const char* kSource = R"(
#include "hl/cuda/apply_kernel.cuh"
#include "hl/cuda/bias_backward_kernel.cuh"
#include "hl/cuda/row_map_pack_kernel.cuh"
#include "hl/cuda/row_map_span_kernel.cuh"
#include "hl/cuda/whole_reduce_kernel.cuh"
#include "hl/ops/activation.h"
#include "hl/ops/aggregate.h"
#include "hl/ops/saver.h"
#include "hl/ops/softmax.h"
using R = hl::detail::Reduction<hl::aggregate::log_sum_exp, hl::map::identity, hl::saver::assign,
                                float, hl::half, 1>;
using Sum = hl::detail::Reduction<hl::aggregate::sum, hl::map::identity, hl::saver::assign,
                                  float, float, 1>;
using Use = hl::detail::RowUse;
using Softmax = hl::detail::RowProgram<
    hl::map::identity, hl::detail::Exponentiate, hl::detail::DivideBySum, hl::binary::copy,
    hl::detail::RowOperands<hl::detail::RowOperand<Use::output, hl::half>,
                            hl::detail::RowOperand<Use::input, hl::half>>>;
)";

TEST(Nvrtc, CompilesTheKernelsForTheOldestAndNewestCode) {
  for (const char* architecture : {"-arch=sm_75", "-arch=sm_90"}) {
    nvrtcProgram program = nullptr;
    ASSERT_EQ(nvrtcCreateProgram(&program, kSource, "kernels.cu", 0, nullptr, nullptr),
              NVRTC_SUCCESS);
    for (const char* kernel :
         {"hl::gpu::apply_kernel<hl::gpu::Tiling::flat, hl::binary::sigmoid, hl::bfloat16, float>",
          "hl::gpu::row_kernel<R, false>", "hl::gpu::column_kernel<R, true>",
          "hl::gpu::whole_kernel<R>", "hl::gpu::pack_kernel<Softmax, false>",
          "hl::gpu::span_kernel<Softmax>",
          "hl::gpu::bias_backward_kernel<hl::BiasBackward<hl::activation::gelu>, Sum, 4>"}) {
      nvrtcAddNameExpression(program, kernel);
    }
    const char* options[] = {architecture, "-std=c++17", "-I" HL_SOURCE_DIR,
                             "-I" HL_CUDA_INCLUDE_DIR, "-I" HL_CUDA_INCLUDE_DIR "/cccl"};
    const nvrtcResult result = nvrtcCompileProgram(program, 5, options);
    size_t size = 0;
    nvrtcGetProgramLogSize(program, &size);
    std::string log(size, '\0');
    nvrtcGetProgramLog(program, log.data());
    EXPECT_EQ(result, NVRTC_SUCCESS) << log;
    nvrtcDestroyProgram(&program);
  }
}

}  // namespace
