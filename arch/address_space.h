// Which addresses are the kernel's.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/address_space.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
