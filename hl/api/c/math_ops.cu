#include "hl/api/c/functor_kinds.h"

HL_MATH_OPS(HL_DEFINE_OP)
