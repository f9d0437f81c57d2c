// Element types, math functions, ready-made functors, errors and run-time settings.
#pragma once

#include "hl/core/element.h"
#include "hl/core/error.h"
#include "hl/core/math.h"
#include "hl/core/matrix_dim.h"
#include "hl/core/view.h"
#include "hl/ops/aggregate.h"
#include "hl/ops/elementwise.h"
#include "hl/ops/map.h"
#include "hl/ops/saver.h"
#include "hl/runtime/isa.h"
#include "hl/runtime/stream.h"
#include "hl/runtime/threads.h"

using real = float;
