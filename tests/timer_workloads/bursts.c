// Works in short bursts, in two functions that take the same time.
// Usage: bursts sleep | bursts pipe. Between bursts it sleeps, or writes a large block and counts short
// writes. A burst lasts one tick of the scheduler, where the time since the previous sample differs most
// between its two halves.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/timer_workloads/halves.h"

static char block[1 << 20];

int main(int argc, char** argv) {
    const int writes = argc > 1 && strcmp(argv[1], "pipe") == 0;
    int ends[2];
    if (pipe(ends) != 0) return 1;
    if (writes && fork() == 0) {
        close(ends[1]);
        while (read(ends[0], block, 1 << 16) > 0) {
        }
        return 0;
    }
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    const long rounds = writes ? 800000 : (long)(rounds_a_second() * (double)tick.tv_nsec / 2e9);
    int short_writes = 0;
    for (int burst = 0; burst < (writes ? 300 : 800); ++burst) {
        early(rounds);
        late(rounds);
        if (writes) {
            short_writes += write(ends[1], block, sizeof block) != sizeof block;
        } else {
            usleep(random() % (tick.tv_nsec / 1000));  // So that a burst starts anywhere between two ticks.
        }
    }
    printf("%d\n", short_writes);
    return 0;
}
