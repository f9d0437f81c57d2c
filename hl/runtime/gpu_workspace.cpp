#include "hl/runtime/gpu_workspace.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "hl/core/error.h"
#include "hl/runtime/gpu_driver.h"

namespace hl::gpu {
namespace {

// Nothing tells hl that a stream was destroyed, so it keeps the most recently used this many.
constexpr size_t kMaxStreams = 128;

constexpr int kFaultWords = 4;

// Each buffer is at least twice the last. The smaller ones stay, as a graph's kernels may use them.
struct Relay {
  std::mutex mutex;
  std::vector<void*> buffers;
  int64_t bytes = 0;
};

struct Block {
  char* memory = nullptr;
  uint32_t* fault = nullptr;
  std::shared_ptr<Relay> relay;
};

struct Fault {
  uint32_t code = 0;
  int value = 0;
  uint32_t row = 0;
};

struct FaultMessage {
  std::string text;
  const char* preposition;  // Null unless the fault names a value.
};

[[noreturn]] void fail_to_allocate(const char* function, int64_t bytes, cudaError_t status) {
  detail::fail(function,
               detail::text("cannot allocate ", bytes,
                            " bytes of scratch memory: ", cudaGetErrorString(status)),
               status_of(status));
}

Block allocate_block(const char* function) {
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  void* fault = nullptr;
  cudaStream_t side = nullptr;  // The current stream may be capturing, and so run nothing yet.
  cudaError_t status = cudaMalloc(&memory, kWorkspaceBytes);
  if (status == cudaSuccess) status = cudaMallocHost(&fault, kFaultWords * sizeof(uint32_t));
  if (status == cudaSuccess) status = cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  if (status == cudaSuccess) status = cudaMemsetAsync(memory, 0, kWorkspaceBytes, side);
  if (status == cudaSuccess) status = cudaStreamSynchronize(side);
  if (side != nullptr) cudaStreamDestroy(side);
  if (status != cudaSuccess) {
    cudaFree(memory);
    cudaFreeHost(fault);
    fail_to_allocate(function, kWorkspaceBytes, status);
  }
  *static_cast<uint32_t*>(fault) = 0;
  return {static_cast<char*>(memory), static_cast<uint32_t*>(fault), std::make_shared<Relay>()};
}

char* relay_buffer(const char* function, Relay& relay, int64_t bytes) {
  if (bytes > relay.bytes) {
    const RelaxedCapture relaxed;
    bytes = std::max(bytes, 2 * relay.bytes);
    void* buffer = nullptr;
    const cudaError_t status = cudaMalloc(&buffer, bytes);
    if (status != cudaSuccess) fail_to_allocate(function, bytes, status);
    relay.buffers.push_back(buffer);
    relay.bytes = bytes;
  }
  return static_cast<char*>(relay.buffers.back());
}

// cudaFree waits for the kernels that may still use the block.
void free_block(const Block& block) {
  const RelaxedCapture relaxed;
  cudaFree(block.memory);
  cudaFreeHost(block.fault);
  for (void* buffer : block.relay->buffers) cudaFree(buffer);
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
    spare->reports_to.reset();
    spare->in_use = true;
    return spare->block;
  }

  void note_launch(Id capture, Id stream) {
    const std::lock_guard lock(mutex_);
    for (GraphBlock& held : graphs_) {
      if (held.capture == capture) held.reports_to = stream;
    }
  }

  Fault take_fault(Id stream) {
    const std::lock_guard lock(mutex_);
    const auto take = [](const Block& block) {
      return Fault{__atomic_exchange_n(block.fault, 0, __ATOMIC_ACQUIRE),
                   static_cast<int>(block.fault[2]), block.fault[3]};
    };
    const auto found = find_stream(stream);
    Fault fault = found != streams_.end() ? take(*found->block) : Fault{};
    for (const GraphBlock& held : graphs_) {
      if (fault.code == 0 && held.reports_to.value_or(stream) == stream) fault = take(held.block);
    }
    return fault;
  }

 private:
  struct StreamBlock {
    Id stream;
    std::shared_ptr<Block> block;
  };

  struct GraphBlock {
    explicit GraphBlock(Block memory) : block(std::move(memory)) {}
    Block block;
    Id capture = 0;
    cudaStream_t stream = nullptr;
    std::optional<Id> reports_to;  // The stream of its last launch, if hl knows that.
    std::atomic<bool> in_use{false};
  };

  std::list<StreamBlock>::iterator find_stream(Id stream) {
    return std::ranges::find_if(
        streams_, [stream](const StreamBlock& held) { return held.stream == stream; });
  }

  std::mutex mutex_;
  std::list<StreamBlock> streams_;  // Most recently used first.
  std::list<GraphBlock> graphs_;
};

struct Registry {
  std::mutex mutex;
  std::map<Id, Pool> pools;
  std::vector<FaultMessage> fault_messages;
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

Workspace workspace_in(const char* function, const Block& block, std::shared_ptr<void> lease,
                       int64_t relay_bytes) {
  Workspace space;
  space.tickets = reinterpret_cast<uint32_t*>(block.memory);
  space.partials = block.memory + (kWorkspaceBytes - kPartialsBytes);
  space.fault = block.fault;
  space.lease = std::move(lease);
  if (relay_bytes > 0) {
    space.relay_lock = std::unique_lock(block.relay->mutex);
    space.relay = relay_buffer(function, *block.relay, relay_bytes);
  }
  return space;
}

uint32_t code_for(const char* function, const std::string& problem, const char* preposition) {
  const std::string text = std::string(function) + ": " + problem;
  const std::lock_guard lock(registry().mutex);
  std::vector<FaultMessage>& messages = registry().fault_messages;
  size_t position = 0;
  while (position < messages.size() && messages[position].text != text) ++position;
  if (position == messages.size()) messages.push_back({text, preposition});
  return static_cast<uint32_t>(position) + 1;
}

}  // namespace

Workspace workspace(const char* function, int64_t relay_bytes) {
  Pool& pool = current_pool(function);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  Id capture = 0;
  cudaGraph_t graph = nullptr;
  check(function, cudaStreamGetCaptureInfo(explicit_stream(), &status, &capture, &graph));
  if (status == cudaStreamCaptureStatusActive) {
    return workspace_in(function, pool.for_capture(function, capture, explicit_stream(), graph),
                        nullptr, relay_bytes);
  }
  const std::shared_ptr<Block> block = pool.for_stream(function, stream_id(function));
  return workspace_in(function, *block, block, relay_bytes);
}

uint32_t fault_code(const char* function, const detail::ApplyOperand& operand) {
  return code_for(function, detail::guard_problem(operand), nullptr);
}

uint32_t value_fault_code(const char* function, const std::string& problem,
                          const char* preposition) {
  return code_for(function, problem, preposition);
}

void note_graph_launch(const char* function, uint64_t capture) {
  current_pool(function).note_launch(capture, stream_id(function));
}

void throw_reported_fault(const char* function) {
  const Fault fault = current_pool(function).take_fault(stream_id(function));
  if (fault.code == 0) return;
  const std::lock_guard lock(registry().mutex);
  const FaultMessage& message = registry().fault_messages.at(fault.code - 1);
  if (message.preposition == nullptr) throw Error(message.text);
  throw Error(message.text + detail::found_at(fault.value, fault.row, message.preposition));
}

}  // namespace hl::gpu
