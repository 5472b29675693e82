// How the code that HotSpot and V8 generate uses the stack and the registers.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/managed_frames.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
