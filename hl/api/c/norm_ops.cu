#include "hl/api/c/row_kinds.h"

HL_NORM_OPS(HL_DEFINE_OP)
