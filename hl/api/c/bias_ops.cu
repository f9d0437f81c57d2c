#include "hl/api/c/activation_kinds.h"

HL_BIAS_OPS(HL_DEFINE_OP)
