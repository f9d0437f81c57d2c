// Which instruction set the CPU engines use.
#pragma once

#include "hl/core/config.h"

namespace hl::cpu {

enum class Isa {
  baseline,  // Whatever the caller's file was compiled for.
  avx2,      // With FMA and F16C.
  avx512,    // F, BW, DQ and VL.
};

HL_API const char* name(Isa isa);

/// The widest set that this processor and its operating system support.
HL_API Isa best_isa() noexcept;

/// The set in use, for the whole process; best_isa() unless set.
HL_API Isa isa();

/// Throws hl::Error if the processor lacks `isa`.
HL_API void set_isa(Isa isa);

}  // namespace hl::cpu
