// Cuts an element-wise call into tiles for the kernel, which takes only whole blocks of lanes:
//   direct  the body of long rows, where it lies;
//   staged  heads, tails and narrow rows, through packed buffers in L1.

#include <algorithm>

#include "hl/cpu/kernel_args.h"
#include "hl/cpu/stage.h"
#include "hl/cpu/workers.h"

namespace hl::cpu {
namespace {

using detail::ApplyLayout;
using detail::ApplyOperand;
using detail::ceil_div;
using detail::kMaxOperands;
using detail::Role;

constexpr int64_t kLineBytes = 64;

int64_t whole_blocks(int64_t elements) { return elements & -int64_t{kLanes}; }

struct Job {
  const ApplyLayout& layout;
  KernelFunction<ApplyTile> kernel;
  const void* op;
  int bytes_per_element = 0;
  bool broadcasts_column = false;
  uint32_t guarded = 0;
  uint32_t streamable = 0;
};

// Runs one thread's share of a job.
class TileRunner {
 public:
  explicit TileRunner(const Job& job) : job_(job), layout_(job.layout) {
    tile_.guarded = job.guarded;
  }

  void run(const Region& region) {
    if (region.cols % kLanes == 0 && region.cols < tuning::kPeelCols && !job_.broadcasts_column) {
      run_direct(region);
    } else if (region.cols % kLanes != 0 && region.cols < tuning::kNarrowCols) {
      run_narrow(region);
    } else {
      run_wide(region);
    }
    if (job_.streamable != 0) finish_streaming();
  }

 private:
  // The elements in a staged tile.
  int64_t capacity() const { return whole_blocks(tuning::kStageBytes / job_.bytes_per_element); }

  // Where it can, a tile has a multiple of kLanes rows, so that packed operands need no staging.
  void run_narrow(const Region& region) {
    if (region.size() <= tuning::kNarrowCols) return run_staged(region);
    const int64_t fitting = capacity() / region.cols;
    for (int64_t done = 0; done < region.rows;) {
      int64_t rows = std::min(fitting, region.rows - done);
      if (rows > kLanes) rows = whole_blocks(rows);
      run_staged({region.row + done, region.col, rows, region.cols});
      done += rows;
    }
  }

  void run_wide(const Region& region) {
    const ApplyOperand& primary = layout_.operands[layout_.primary];
    const int size = primary.element_size;
    const bool even_rows = region.rows == 1 || primary.row_step * size % kLineBytes == 0;
    const bool peel = region.cols >= tuning::kPeelCols && (even_rows || job_.streamable != 0);
    // A group's heads and tails are staged together, while their lines are still in cache.
    const bool one_row = region.rows == 1 || (peel && !even_rows);
    const int64_t group =
        one_row ? 1 : std::min<int64_t>(capacity() / (2 * kLanes), tuning::kGroupRows);
    for (int64_t row = region.row; row < region.row + region.rows; row += group) {
      const int64_t rows = std::min(group, region.row + region.rows - row);
      const auto address = reinterpret_cast<intptr_t>(primary.at(row, region.col));
      const int64_t head = peel ? (-address & (kLineBytes - 1)) >> __builtin_ctz(size) : 0;
      const int64_t body = whole_blocks(region.cols - head);
      if (head > 0) run_staged({row, region.col, rows, head});
      run_direct({row, region.col + head, rows, body});
      const int64_t tail = region.cols - head - body;
      if (tail > 0) run_staged({row, region.col + head + body, rows, tail});
    }
  }

  // A broadcast column is staged as one block of lanes for each row.
  void run_direct(const Region& region) {
    tile_.rows = region.rows;
    tile_.cols = region.cols;
    char* buffer = buffers_;
    for (int i = 0; i < layout_.count; ++i) {
      const ApplyOperand& operand = layout_.operands[i];
      tile_.operands[i] = {operand.at(region.row, region.col), operand.row_step, kLanes};
      if (operand.col_step != 0) continue;
      gather(operand, {region.row, 0, region.rows, kLanes}, buffer);
      tile_.operands[i] = {buffer, kLanes, 0};
      buffer += region.rows * kLanes * operand.element_size + kGatherSlack;
      staged_ = {};
    }
    call_kernel(job_.streamable);
  }

  // Runs the region as one row. Operands that already lie that way stay where they are.
  void run_staged(const Region& region) {
    tile_.rows = 1;
    tile_.cols = whole_blocks(region.size() + kLanes - 1);
    const bool same_shape = region.rows == staged_.rows && region.cols == staged_.cols;
    uint32_t staged = 0;
    char* buffer = buffers_;
    for (int i = 0; i < layout_.count; ++i) {
      const ApplyOperand& operand = layout_.operands[i];
      tile_.operands[i] = {operand.at(region.row, region.col), 0, kLanes};
      if (tile_.cols == region.size() && operand.col_step == 1 &&
          (region.rows == 1 || operand.row_step == region.cols)) {
        continue;
      }
      // A broadcast operand is often in its buffer already.
      if (!same_shape || tile_.operands[i].data != operand.at(staged_.row, staged_.col)) {
        gather(operand, region, buffer);
      }
      tile_.operands[i].data = buffer;
      buffer += tile_.cols * operand.element_size + kGatherSlack;
      staged |= 1U << i;
    }
    staged_ = region;
    call_kernel(job_.streamable & ~staged);
    for (int i = 0; i < layout_.count; ++i) {
      const ApplyOperand& operand = layout_.operands[i];
      const uint32_t written = operand.role == Role::output ? staged : staged & tile_.changed;
      if (operand.stored() && (written >> i & 1U) != 0)
        scatter(tile_.operands[i].data, operand, region);
    }
  }

  void call_kernel(uint32_t streamable) {
    tile_.streamed = 0;
    for (; streamable != 0; streamable &= streamable - 1) {
      const int i = __builtin_ctz(streamable);
      // Rows that are not whole lines would leave lines part streamed and part stored.
      const int64_t size = layout_.operands[i].element_size;
      const bool whole = tile_.rows == 1 || tile_.operands[i].row_step == tile_.cols ||
                         (tile_.cols >= tuning::kPeelCols - kLineBytes &&
                          tile_.operands[i].row_step * size % kLineBytes == 0);
      if (whole && reinterpret_cast<uintptr_t>(tile_.operands[i].data) % 16 == 0)
        tile_.streamed |= 1U << i;
    }
    job_.kernel(job_.op, tile_);
    if (const uint32_t broken = tile_.changed & job_.guarded; broken != 0) {
      detail::fail(layout_.function, guard_problem(layout_.operands[__builtin_ctz(broken)]));
    }
  }

  const Job& job_;
  const ApplyLayout& layout_;
  ApplyTile tile_;
  Region staged_{};
  alignas(kLineBytes) char buffers_[tuning::kStageBytes + kMaxOperands * kGatherSlack];
};

// Outputs that would push themselves out of the last-level cache anyway are stored past it.
uint32_t streamable_outputs(const ApplyLayout& layout) {
  int64_t bytes = 0;
  uint32_t outputs = 0;
  for (int i = 0; i < layout.count; ++i) {
    const ApplyOperand& operand = layout.operands[i];
    bytes += (operand.row_step != 0 ? layout.rows : 1) * (operand.col_step != 0 ? layout.cols : 1) *
             operand.element_size;
    const auto in_place = [&](const ApplyOperand& other) { return other.data == operand.data; };
    if (operand.role == Role::output && operand.stored() &&
        (layout.count > 1 || layout.only_writes) && std::ranges::count_if(layout, in_place) == 1) {
      outputs |= 1U << i;
    }
  }
  return outgrows_cache(bytes) ? outputs : 0;
}

}  // namespace

void drive_apply(const ApplyLayout& layout, KernelFunction<ApplyTile> kernel, const void* op) {
  Job job{layout, kernel, op};
  for (int i = 0; i < layout.count; ++i) {
    const ApplyOperand& operand = layout.operands[i];
    job.bytes_per_element += operand.element_size;
    job.broadcasts_column = job.broadcasts_column || operand.col_step == 0;
    job.guarded |= static_cast<uint32_t>(operand.guarded) << i;
  }
  const int64_t bytes = layout.rows * layout.cols * job.bytes_per_element;
  if (bytes < tuning::kParallelBytes) return TileRunner(job).run({0, 0, layout.rows, layout.cols});

  job.streamable = streamable_outputs(layout);
  const int workers = workers_for(bytes);
  const bool by_rows = layout.rows >= int64_t{8} * workers || layout.rows >= layout.cols;
  const int64_t length = by_rows ? layout.rows : layout.cols;
  // Shares start on whole blocks of a packed operand.
  const int64_t unit = !by_rows ? 4 * kLanes : layout.cols < tuning::kPeelCols ? kLanes : 1;
  parallel_for(workers, ceil_div(length, unit), [&](int /*worker*/, int64_t begin, int64_t end) {
    const int64_t first = begin * unit;
    const int64_t count = std::min(end * unit, length) - first;
    TileRunner(job).run(by_rows ? Region{first, 0, count, layout.cols}
                                : Region{0, first, layout.rows, count});
  });
}

}  // namespace hl::cpu
