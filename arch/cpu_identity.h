// What the CPU says of itself.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/cpu_identity.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
