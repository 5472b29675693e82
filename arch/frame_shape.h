// Reads from a function's machine code where its frame pointer is.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/frame_shape.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
