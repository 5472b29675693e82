// Loops that run at the CPU's limits.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/roof_kernels.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
