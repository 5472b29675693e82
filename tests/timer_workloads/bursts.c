// Works in short bursts, in two functions that take the same time.
// A burst lasts one tick of the scheduler, where the time since the previous sample differs most
// between its two halves.
#include <stdlib.h>
#include <unistd.h>

#include "tests/timer_workloads/halves.h"

int main(void) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    const long rounds = (long)(rounds_a_second() * (double)tick.tv_nsec / 2e9);
    for (int burst = 0; burst < 800; ++burst) {
        early(rounds);
        late(rounds);
        usleep(random() % (tick.tv_nsec / 1000));  // So that a burst starts anywhere between two ticks.
    }
    return 0;
}
