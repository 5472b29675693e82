// Decodes the stubs of a PLT, and the relocations of the slots that they jump through.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/plt.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
