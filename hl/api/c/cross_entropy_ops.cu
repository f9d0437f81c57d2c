#include "hl/api/c/row_kinds.h"

HL_CROSS_ENTROPY_OPS(HL_DEFINE_OP)
