// What the tracer of a counting run does to a stopped thread's registers and code.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/traced_thread.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
