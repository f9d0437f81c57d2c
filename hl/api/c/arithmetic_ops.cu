#include "hl/api/c/functor_kinds.h"

HL_ARITHMETIC_OPS(HL_DEFINE_OP)
