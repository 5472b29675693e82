// Spends CPU time in a function of its own. Durations are CPU time, so a loaded machine changes nothing.
#pragma once

#include <time.h>

// Keeps a function, under its own name.
#if defined(__clang__)
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa, used))
#endif

// After a call, stops it from becoming a jump.
#define STAY() __asm__ volatile("" ::: "memory")

#define SPIN(count) \
    for (long left = (count); left > 0; --left) __asm__ volatile("imul %%eax, %%eax" ::: "eax")

static inline double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define FOR_CPU_SECONDS(seconds) for (double until = thread_seconds() + (seconds); thread_seconds() < until;)

KEPT static void burn(double seconds) {
    FOR_CPU_SECONDS(seconds) SPIN(1000000);
}
