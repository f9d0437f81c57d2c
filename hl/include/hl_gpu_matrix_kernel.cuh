// The hl_gpu_ templates: device pointers, queued on the calling thread's current stream.
// hl/api/entry_points.inc lists them.
#pragma once

#include "hl/api/call.h"
#include "hl_base.h"

#ifdef __CUDACC__
#include "hl/cuda/engine.cuh"
#define HL_ENGINE hl::gpu::Engine
#else
#include "hl/api/needs_nvcc.h"
#define HL_ENGINE hl::detail::NeedsNvcc
#endif

#define HL_FUNCTION(name) hl_gpu_##name
#include "hl/api/entry_points.inc"
#undef HL_ENGINE
#undef HL_FUNCTION
