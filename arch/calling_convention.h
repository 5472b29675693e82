// Where a function keeps its return address and its caller's registers.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/calling_convention.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
