#include "hl/api/c/functor_kinds.h"

HL_EXTREME_OPS(HL_DEFINE_OP)
