// The hl_cpu_ templates: host pointers, done on return. hl/api/entry_points.inc lists them.
#pragma once

#include "hl/api/call.h"
#include "hl/cpu/engine.h"
#include "hl_base.h"

#define HL_FUNCTION(name) hl_cpu_##name
#define HL_ENGINE hl::cpu::Engine
#include "hl/api/entry_points.inc"
#undef HL_ENGINE
#undef HL_FUNCTION
