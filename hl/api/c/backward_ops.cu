#include "hl/api/c/activation_kinds.h"

HL_BACKWARD_OPS(HL_DEFINE_OP)
