// What code in a target's signal handler cannot ask libc for. C.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/without_libc.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
