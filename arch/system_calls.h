// The numbers and argument registers of system calls.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/system_calls.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
