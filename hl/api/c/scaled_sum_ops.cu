#include "hl/api/c/functor_kinds.h"

HL_SCALED_SUM_OPS(HL_DEFINE_OP)
