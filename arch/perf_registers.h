// The registers in perf's samples.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/perf_registers.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
