// Wakes by the clock, first just before a tick of the scheduler, and spends a quarter of its cycle in each of
// two functions. Usage: paced [MILLISECONDS], by default a tick.
#include <stdlib.h>

#include "tests/timer_workloads/halves.h"

static const long second = 1000000000;

static long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

int main(int argc, char** argv) {
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    const long tick = resolution.tv_nsec;
    const long cycle = argc > 1 ? atol(argv[1]) * 1000000 : tick;
    const long rounds = (long)(rounds_a_second() * (double)cycle / second / 4);
    // The coarse clock moves at a tick.
    for (const long before = now(CLOCK_MONOTONIC_COARSE); now(CLOCK_MONOTONIC_COARSE) == before;) {
    }
    const long start = now(CLOCK_MONOTONIC);
    for (long wake = start + tick - tick / 6; wake < start + 3 * second; wake += cycle) {
        const struct timespec time = {wake / second, wake % second};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        early(rounds);
        late(rounds);
    }
    return 0;
}
