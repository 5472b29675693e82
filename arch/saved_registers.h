// The registers as Linux saves them when a thread enters the kernel.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/saved_registers.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
