// Memory that kernels use besides their operands. Each stream has its own, allocated on first use,
// and so does each captured graph, which may be replayed on any stream.
#pragma once

#include <memory>
#include <mutex>

#include "hl/core/apply_layout.h"

namespace hl::gpu {

inline constexpr int64_t kMaxTickets = 16384;
inline constexpr int64_t kWorkspaceBytes = int64_t{2} << 20;
inline constexpr int64_t kPartialsBytes = kWorkspaceBytes - kMaxTickets * int64_t{sizeof(uint32_t)};

struct Workspace {
  uint32_t* tickets = nullptr;  // Zero before a kernel, which must leave them so.
  void* partials = nullptr;
  // Host memory that kernels can write: the fault_code() of a fault, else 0. For a bad value,
  // words 2 and 3 hold the value and its row.
  uint32_t* fault = nullptr;
  // Keeps the memory alive until the kernel is queued.
  std::shared_ptr<void> lease;
  // Memory that one kernel leaves for the next. No other thread gets it while this lives.
  char* relay = nullptr;
  std::unique_lock<std::mutex> relay_lock;
};

/// The workspace for a kernel about to be queued on the current stream.
HL_API Workspace workspace(const char* function, int64_t relay_bytes = 0);

/// The nonzero code by which a kernel reports that the functor changed `operand`.
HL_API uint32_t fault_code(const char* function, const detail::ApplyOperand& operand);

/// The code for a bad value, whose message goes on from `problem` as found_at() does.
HL_API uint32_t value_fault_code(const char* function, const std::string& problem,
                                 const char* preposition = "in row");

/// The faults of the graph from that capture are then reported on the current stream alone.
void note_graph_launch(const char* function, uint64_t capture);

/// Throws, once, a fault reported on the current stream or in a graph.
void throw_reported_fault(const char* function);

}  // namespace hl::gpu
