#include "hl/api/c/row_kinds.h"

HL_SOFTMAX_OPS(HL_DEFINE_OP)
