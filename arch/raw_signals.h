// Signal handlers as the kernel takes and calls them. C.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/raw_signals.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
