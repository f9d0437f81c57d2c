#include "hl/api/c/activation_kinds.h"

HL_GATED_OPS(HL_DEFINE_OP)
