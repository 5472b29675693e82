// A thread's registers, and which of them are its stack pointer, frame pointer and instruction pointer.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/registers.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
