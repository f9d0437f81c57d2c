#include "hl/api/c/activation_kinds.h"

HL_FORWARD_OPS(HL_DEFINE_OP)
