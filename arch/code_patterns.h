// Recognises calls, jumps and the edges of functions by their bytes, where no table describes them.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/code_patterns.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
