// Wakes just before each tick of the scheduler, and spends a quarter of a tick in each of two functions.
#include "tests/workloads/burn.h"

static const long second = 1000000000;

static long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

KEPT static void early(long duration) {
    for (const long until = now(CLOCK_MONOTONIC) + duration; now(CLOCK_MONOTONIC) < until;) SPIN(2000);
}

KEPT static void late(long duration) {
    for (const long until = now(CLOCK_MONOTONIC) + duration; now(CLOCK_MONOTONIC) < until;) SPIN(2000);
}

int main(void) {
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    const long tick = resolution.tv_nsec;
    // The coarse clock moves at a tick.
    for (const long before = now(CLOCK_MONOTONIC_COARSE); now(CLOCK_MONOTONIC_COARSE) == before;) {
    }
    const long start = now(CLOCK_MONOTONIC);
    for (long wake = start + tick - tick / 6; wake < start + 3 * second; wake += tick) {
        const struct timespec time = {wake / second, wake % second};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        early(tick / 4);
        late(tick / 4);
    }
    return 0;
}
