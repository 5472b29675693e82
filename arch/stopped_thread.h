// The registers of a stopped thread, and the system call that they show.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/stopped_thread.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
