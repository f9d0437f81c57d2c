// hl::Device, Matrix, Vector and Array, with libhl's ops and your own functors on them. Any C++17
// compiler accepts this file; only your own functors on a GPU need nvcc.
#pragma once

#include "hl/api/classes/map_rows.h"
#include "hl/api/classes/ops.h"
#include "hl/api/classes/recording.h"
