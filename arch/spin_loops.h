// Recognises the loops in which a thread waits without giving up its CPU.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/spin_loops.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
