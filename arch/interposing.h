// What a shim needs of the machine where it stands between a program and a library. C.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/interposing.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
