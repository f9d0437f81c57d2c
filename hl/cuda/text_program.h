// Compiles a functor from text into one of the engines' kernels, by NVRTC. It needs no GPU.
#pragma once

#include "hl/ops/text_call.h"

namespace hl::gpu {

enum class TextKernel {
  apply_aligned,
  apply_flat,
  apply_by_row,
  tiny_rows,
  short_rows,
  rows_aligned,
  rows_general,
  columns_aligned,
  columns_general,
};

/// Elements in one of the kernel's packs.
int pack_width(const detail::TextCall& call);

struct TextModule {
  std::string symbol;  // Of its one kernel.
  std::string code;
};

/// For a device of this compute capability, such as 90. It comes from the disk cache if it can.
HL_API TextModule compile_text(const detail::TextCall& call, TextKernel kernel, int capability);

}  // namespace hl::gpu
