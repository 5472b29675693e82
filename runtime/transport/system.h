// System calls without libc: they leave errno alone, are no cancellation points, and cannot be interposed.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/without_libc.h"

#define SYSTEM_PADDED(name, a, b, c, d, e, f, ...) \
    system_call(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
// Returns the negated error number on failure.
#define SYSTEM(name, ...) SYSTEM_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)

enum { NANOSECONDS_PER_SECOND = 1000000000 };

static inline uint64_t read_clock(clockid_t clock) {
    struct timespec time = {0, 0};
    SYSTEM(clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}
