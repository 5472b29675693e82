// Moves instructions to another address, and puts counters between them.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/code_writer.h"
#include "arch/x86_64/movable.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
