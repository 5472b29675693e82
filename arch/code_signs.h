// What a function's machine code gives away of how it was built, and of what it does.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/code_signs.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
