// Says what an instruction computes, and how many bytes it moves.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/operations.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
