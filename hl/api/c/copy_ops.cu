#include "hl/api/c/functor_kinds.h"

HL_COPY_OPS(HL_DEFINE_OP)
