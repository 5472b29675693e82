// Works in short bursts, in two functions that take the same time.
// Usage: bursts sleep | bursts pipe. Between bursts it sleeps, or writes a large block and counts short
// writes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

KEPT __attribute__((aligned(64))) static void early(void) {
    SPIN(800000);
}

KEPT __attribute__((aligned(64))) static void late(void) {
    SPIN(800000);
}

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
    int short_writes = 0;
    for (int burst = 0; burst < (writes ? 300 : 1200); ++burst) {
        early();
        late();
        if (writes) {
            short_writes += write(ends[1], block, sizeof block) != sizeof block;
        } else {
            usleep(600 + random() % 3000);  // Uneven, or on some CPU a round would last just one tick.
        }
    }
    printf("%d\n", short_writes);
    return 0;
}
