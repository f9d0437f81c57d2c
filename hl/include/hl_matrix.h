// hl::Device, Matrix, Vector, Array and the block matrices, with libhl's ops and your own functors
// on them. Any C++17 compiler accepts this file; only your own functors on a GPU need nvcc.
#pragma once

#include "hl/api/classes/block_matrix.h"
#include "hl/api/classes/elements.h"
#include "hl/api/classes/map_rows.h"
#include "hl/api/classes/ops.h"
#include "hl/api/classes/recording.h"
#include "hl/api/classes/symdiag_matrix.h"
#include "hl/api/classes/text_functor.h"
