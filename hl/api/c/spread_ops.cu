#include "hl/api/c/functor_kinds.h"

HL_SPREAD_OPS(HL_DEFINE_OP)
