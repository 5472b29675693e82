// The registers of a timer's sample. C and C++.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/sampled_registers.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
