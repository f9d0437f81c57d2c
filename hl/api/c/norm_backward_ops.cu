#include "hl/api/c/row_kinds.h"

HL_NORM_BACKWARD_OPS(HL_DEFINE_OP)
