// Splits machine code into instructions, and says where each leads.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/instructions.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
