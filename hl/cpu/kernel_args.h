// What the drivers in libhl hand to the kernels that were compiled in the caller's file.
#pragma once

#include "hl/core/apply_layout.h"
#include "hl/core/reduce_layout.h"
#include "hl/cpu/dispatch.h"

namespace hl::cpu {

/// `cols` is a multiple of kLanes. Bit i of each mask stands for operand i.
struct ApplyTile {
  int64_t rows;
  int64_t cols;
  uint32_t guarded;   // Never store these.
  uint32_t streamed;  // Store these past the cache.
  uint32_t changed;   // Set by the kernel, for guarded operands and those only perhaps outputs.
  struct {
    char* data;
    int64_t row_step;    // In elements.
    int64_t block_step;  // kLanes, or 0 to repeat one block along the row.
  } operands[detail::kMaxOperands];
};

/// States travel in blocks of kLanes, each stored as an array for each word of the state.
struct ReduceTile {
  detail::ReduceInput inputs[detail::kMaxReduceInputs];
  int64_t rows;
  int64_t cols;
  int64_t first_index;  // Of the first element along the reduced axis.
  char* states;         // Receives one state for each row, or each column.
  // For columns of a folded matrix: the true rows in a row, and the true row that each column is
  // in, within it. Otherwise 1 and null.
  int fold;
  const int* row_in_fold;
  int64_t index_step;  // For rows: from one's first index to the next's.
};

struct MergeTile {
  char* into;
  const char* from;
  int64_t blocks;
};

struct SaveTile {
  const char* states;
  int64_t results;
  char* dst;
  int64_t dst_step;
  int64_t count;  // Elements behind each state.
};

struct ReduceKernels {
  const void* reduction;
  int state_bytes;
  int word_bytes;
  KernelFunction<ReduceTile> reduce;
  KernelFunction<MergeTile> merge;
  KernelFunction<SaveTile> save;
};

HL_API void drive_apply(const detail::ApplyLayout& layout, KernelFunction<ApplyTile> kernel,
                        const void* op);
HL_API void drive_row_reduce(const detail::ReduceLayout& layout, const ReduceKernels& kernels);
HL_API void drive_column_reduce(const detail::ReduceLayout& layout, const ReduceKernels& kernels);
/// For a matrix that is not empty.
HL_API void drive_whole_reduce(const detail::ReduceLayout& layout, const ReduceKernels& kernels);

}  // namespace hl::cpu
