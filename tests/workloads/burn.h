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

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

ALWAYS_INLINE double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// On a busy machine, reading the CPU clock gives the CPU away between two ticks, which hides the work from a
// sampler that runs at the tick. So it is read only once the wall clock says that the time may be up.
ALWAYS_INLINE int is_before(double cpu_deadline, double* next_reading) {
    if (monotonic_seconds() < *next_reading) return 1;
    const double left = cpu_deadline - thread_seconds();
    *next_reading = monotonic_seconds() + left;
    return left > 0;
}

#define FOR_CPU_SECONDS(seconds) \
    for (double until = thread_seconds() + (seconds), next_reading = 0; is_before(until, &next_reading);)

KEPT static void burn(double seconds) {
    FOR_CPU_SECONDS(seconds) SPIN(1000000);
}
