#include "hl/api/c/functor_kinds.h"

HL_ORDER_OPS(HL_DEFINE_OP)
