// How ELF files, Go programs and recordings name the architecture.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/machine_names.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
