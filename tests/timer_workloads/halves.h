// Two functions that take the same CPU time, however busy the machine is.
#pragma once

#include "tests/workloads/burn.h"

KEPT __attribute__((aligned(64))) static void early(long rounds) {
    SPIN(rounds);
}

KEPT __attribute__((aligned(64))) static void late(long rounds) {
    SPIN(rounds);
}

// Of the fastest of several tries, as a CPU clock also counts interruptions.
KEPT __attribute__((aligned(64))) static double rounds_a_second(void) {
    const long rounds = 1000000;
    double least = 1;
    for (int try = 0; try < 20; ++try) {
        const double start = thread_seconds();
        SPIN(rounds);
        const double took = thread_seconds() - start;
        if (took < least) least = took;
    }
    return (double)rounds / least;
}
