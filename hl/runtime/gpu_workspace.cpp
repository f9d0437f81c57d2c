#include "hl/runtime/gpu_workspace.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "hl/core/error.h"
#include "hl/runtime/gpu_driver.h"

namespace hl::gpu {
namespace {

// Nothing tells hl that a stream was destroyed, so it keeps the most recently used this many.
constexpr size_t kMaxStreams = 128;

struct Block {
  char* memory = nullptr;
  uint32_t* fault = nullptr;
};

Block allocate_block(const char* function) {
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  void* fault = nullptr;
  cudaStream_t side = nullptr;  // The current stream may be capturing, and so run nothing yet.
  cudaError_t status = cudaMalloc(&memory, kWorkspaceBytes);
  if (status == cudaSuccess) status = cudaMallocHost(&fault, sizeof(uint32_t));
  if (status == cudaSuccess) status = cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  if (status == cudaSuccess) status = cudaMemsetAsync(memory, 0, kWorkspaceBytes, side);
  if (status == cudaSuccess) status = cudaStreamSynchronize(side);
  if (side != nullptr) cudaStreamDestroy(side);
  if (status != cudaSuccess) {
    cudaFree(memory);
    cudaFreeHost(fault);
    detail::fail(function,
                 "cannot allocate " + std::to_string(kWorkspaceBytes) +
                     " bytes of scratch memory: " + cudaGetErrorString(status),
                 status_of(status));
  }
  *static_cast<uint32_t*>(fault) = 0;
  return {static_cast<char*>(memory), static_cast<uint32_t*>(fault)};
}

// cudaFree waits for the kernels that may still use the block.
void free_block(const Block& block) {
  const RelaxedCapture relaxed;
  cudaFree(block.memory);
  cudaFreeHost(block.fault);
}

// The blocks of one CUDA context.
class Pool {
 public:
  std::shared_ptr<Block> for_stream(const char* function, Id stream) {
    std::shared_ptr<Block> evicted;  // Freed after the lock is released.
    const std::lock_guard lock(mutex_);
    const auto found = find_stream(stream);
    if (found != streams_.end()) {
      streams_.splice(streams_.begin(), streams_, found);
      return found->block;
    }
    std::shared_ptr<Block> block(new Block(allocate_block(function)), [](Block* unused) {
      free_block(*unused);
      delete unused;
    });
    streams_.push_front({stream, block});
    if (streams_.size() > kMaxStreams) {
      evicted = std::move(streams_.back().block);
      streams_.pop_back();
    }
    return block;
  }

  // Streams that join one capture become parallel branches, so each needs a block.
  Block for_capture(const char* function, Id capture, cudaStream_t stream, cudaGraph_t graph) {
    const std::lock_guard lock(mutex_);
    GraphBlock* spare = nullptr;
    for (GraphBlock& held : graphs_) {
      if (!held.in_use) {
        spare = &held;
      } else if (held.capture == capture && held.stream == stream) {
        return held.block;
      }
    }
    if (spare == nullptr) spare = &graphs_.emplace_back(allocate_block(function));
    // CUDA calls back when the graph, its copies and their launches are all gone.
    cudaUserObject_t owner = nullptr;
    check(function,
          cudaUserObjectCreate(
              &owner, spare, [](void* held) { static_cast<GraphBlock*>(held)->in_use = false; }, 1,
              cudaUserObjectNoDestructorSync));
    check(function, cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove));
    spare->capture = capture;
    spare->stream = stream;
    spare->in_use = true;
    return spare->block;
  }

  uint32_t take_fault(Id stream) {
    const std::lock_guard lock(mutex_);
    const auto take = [](const Block& block) {
      return __atomic_exchange_n(block.fault, 0, __ATOMIC_RELAXED);
    };
    const auto found = find_stream(stream);
    uint32_t code = found != streams_.end() ? take(*found->block) : 0;
    for (const GraphBlock& held : graphs_) {
      if (code == 0) code = take(held.block);
    }
    return code;
  }

 private:
  struct StreamBlock {
    Id stream;
    std::shared_ptr<Block> block;
  };

  struct GraphBlock {
    explicit GraphBlock(Block memory) : block(memory) {}
    Block block;
    Id capture = 0;
    cudaStream_t stream = nullptr;
    std::atomic<bool> in_use{false};
  };

  std::list<StreamBlock>::iterator find_stream(Id stream) {
    return std::find_if(streams_.begin(), streams_.end(),
                        [stream](const StreamBlock& held) { return held.stream == stream; });
  }

  std::mutex mutex_;
  std::list<StreamBlock> streams_;  // Most recently used first.
  std::list<GraphBlock> graphs_;
};

struct Registry {
  std::mutex mutex;
  std::map<Id, Pool> pools;
  std::vector<std::string> fault_messages;
};

// Never destroyed: CUDA may be gone by the time static destructors run.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

Pool& current_pool(const char* function) {
  const Id context = context_id(function);
  const std::lock_guard lock(registry().mutex);
  return registry().pools[context];
}

// Unlike its handle, a stream's identity is never reused.
Id stream_id(const char* function) {
  Id id = 0;
  check(function, cudaStreamGetId(explicit_stream(), &id));
  return id;
}

Workspace workspace_in(const Block& block, std::shared_ptr<void> lease) {
  return {reinterpret_cast<uint32_t*>(block.memory),
          block.memory + (kWorkspaceBytes - kPartialsBytes), block.fault, std::move(lease)};
}

}  // namespace

Workspace workspace(const char* function) {
  Pool& pool = current_pool(function);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  Id capture = 0;
  cudaGraph_t graph = nullptr;
  check(function, cudaStreamGetCaptureInfo(explicit_stream(), &status, &capture, &graph));
  if (status == cudaStreamCaptureStatusActive) {
    return workspace_in(pool.for_capture(function, capture, explicit_stream(), graph), nullptr);
  }
  const std::shared_ptr<Block> block = pool.for_stream(function, stream_id(function));
  return workspace_in(*block, block);
}

uint32_t fault_code(const char* function, const detail::ApplyOperand& operand) {
  const std::string message = std::string(function) + ": " + detail::guard_problem(operand);
  const std::lock_guard lock(registry().mutex);
  std::vector<std::string>& messages = registry().fault_messages;
  const auto position = std::find(messages.begin(), messages.end(), message) - messages.begin();
  if (static_cast<size_t>(position) == messages.size()) messages.push_back(message);
  return static_cast<uint32_t>(position) + 1;
}

void throw_reported_fault(const char* function) {
  const uint32_t code = current_pool(function).take_fault(stream_id(function));
  if (code == 0) return;
  const std::lock_guard lock(registry().mutex);
  throw Error(registry().fault_messages.at(code - 1));
}

}  // namespace hl::gpu
