// CUDA graphs for recordings.

#include "hl/runtime/gpu_capture.h"

#include <mutex>

#include "hl/runtime/gpu_workspace.h"

namespace hl::gpu {
namespace {

using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

class ExecutableGraph {
 public:
  ExecutableGraph(const char* function, const Primary& primary, cudaGraph_t graph)
      : primary_(primary) {
    const RelaxedCapture relaxed;
    check(function, cudaGraphInstantiateWithFlags(&handle_, graph, 0));
  }
  // CUDA lets queued launches finish.
  ~ExecutableGraph() {
    primary_.if_running([this] {
      const RelaxedCapture relaxed;
      cudaGraphExecDestroy(handle_);
    });
  }
  ExecutableGraph(const ExecutableGraph&) = delete;
  ExecutableGraph& operator=(const ExecutableGraph&) = delete;

  void launch(const char* function) {
    const std::lock_guard lock(mutex_);  // CUDA does not synchronise the use of a graph.
    check(function, cudaGraphLaunch(handle_, explicit_stream()));
  }

 private:
  Primary primary_;
  std::mutex mutex_;
  cudaGraphExec_t handle_ = nullptr;
};

// It has a stream of its own. The context's may be the legacy stream, which cannot be captured, or
// in order with that, and then a capture would make other threads' cudaMemcpy fail.
class Capture : public detail::Capture {
 public:
  Capture(const char* function, const Primary& primary) : primary_(primary) {
    const RelaxedCapture relaxed;
    check(function, cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  ~Capture() override {
    primary_.if_running([this] {
      const RelaxedCapture relaxed;
      cudaStreamDestroy(stream_);
    });
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  Stream stream() const override { return stream_; }

  void begin(const char* function) override {
    check(function, cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
  }

  Launch end(const char* function) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    Id capture = 0;
    cudaStreamGetCaptureInfo(stream_, &status, &capture);  // If this fails, so does the next call.
    cudaGraph_t captured = nullptr;
    check(function, cudaStreamEndCapture(stream_, &captured));
    const Graph graph(captured, cudaGraphDestroy);
    size_t nodes = 0;
    check(function, cudaGraphGetNodes(graph.get(), nullptr, &nodes));
    if (nodes == 0) return {};
    return [executable = std::make_shared<ExecutableGraph>(function, primary_, graph.get()),
            capture](const char* caller) {
      note_graph_launch(caller, capture);
      executable->launch(caller);
    };
  }

 private:
  Primary primary_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace

std::unique_ptr<detail::Capture> make_capture(const char* function, const Primary& primary) {
  return std::make_unique<Capture>(function, primary);
}

}  // namespace hl::gpu
