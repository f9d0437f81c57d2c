#include <hl_parity.h>

#include "serf.h"

HL_ACTIVATION_TEST(Serf).domain(-1000, 1000);
