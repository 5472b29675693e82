// Follows the stack pointer through code that has no unwind tables.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/frame_tracer.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
