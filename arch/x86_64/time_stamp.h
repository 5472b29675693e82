// The CPU's own clock. C and C++.
#pragma once

#include <stdint.h>

// What the kernel calls it, where it has found it steady and alike on all CPUs.
#define SEPIA_TIME_STAMP_CLOCKSOURCE "tsc"

static inline uint64_t sepia_time_stamp(void) {
    return __builtin_ia32_rdtsc();
}

// Only once all earlier instructions are done.
static inline uint64_t sepia_ordered_time_stamp(void) {
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
}
