// What a loop's machine code says of its chances to run faster.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/loop_shape.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
