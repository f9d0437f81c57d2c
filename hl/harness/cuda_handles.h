// Owners for CUDA's streams and graphs.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <memory>

#include "hl/runtime/gpu_device.h"

namespace hl::harness {

#define HL_CHECK_CUDA(call) hl::gpu::check(#call, call)

using OwnedStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;
using OwnedGraph = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

inline OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  HL_CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

/// The graph of what `queue` puts on hl's current stream.
inline OwnedGraph capture(const std::function<void()>& queue) {
  HL_CHECK_CUDA(cudaStreamBeginCapture(gpu::stream(), cudaStreamCaptureModeGlobal));
  queue();
  cudaGraph_t graph = nullptr;
  HL_CHECK_CUDA(cudaStreamEndCapture(gpu::stream(), &graph));
  cudaGraphExec_t ready = nullptr;
  HL_CHECK_CUDA(cudaGraphInstantiate(&ready, graph));
  HL_CHECK_CUDA(cudaGraphDestroy(graph));
  return {ready, cudaGraphExecDestroy};
}

}  // namespace hl::harness
