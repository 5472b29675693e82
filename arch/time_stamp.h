// A clock that costs less to read than the kernel's. C and C++.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/time_stamp.h"
#else
#error "Sepia has no folder in arch/ for this architecture."
#endif
