// Is in three functions for 60, 30 and 10% of each period of the wall clock, as a control loop or a game is.
// A sampler with the same period sees only one of them. Usage: periodic CPU_SECONDS PERIOD_MICROSECONDS
#include <stdlib.h>

#include "../workloads/burn.h"

static long phase(long period) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000000000 + now.tv_nsec) % period * 10 / period;
}

#define SHARE(name, from, to)                                                                               \
    KEPT void name(long period) {                                                                           \
        for (long tenth = phase(period); tenth >= (from) && tenth < (to); tenth = phase(period)) SPIN(300); \
    }

SHARE(sixty, 0, 6)
SHARE(thirty, 6, 9)
SHARE(ten, 9, 10)

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const long period = 1000 * strtol(argv[2], NULL, 10);
    FOR_CPU_SECONDS(strtod(argv[1], NULL)) {
        // Reading the CPU clock is a system call, where the scheduler would step in at one phase.
        for (long round = 0; round < 20000000 / period + 1; ++round) {
            sixty(period);
            thirty(period);
            ten(period);
        }
    }
    return 0;
}
