/* Runs 100 million instructions at known rates. With "fork", a child runs as many at other rates. With
 * "long", it runs five times as many, which evens out multiplexing. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../machine/test_machine.h"
#include "spin.h"

static const struct test_machine_rates mixed = {
    .light_operations = 25,
    .heavy_operations = 5,
    .branch_mispredicts = 12,
    .machine_clears = 3,
    .fetch_latency = 14,
    .fetch_bandwidth = 6,
    .memory_bound = 26,
    .core_bound = 9,
    .branches = 150,
    .loads = 300,
    .stores = 120,
    .l1d_misses = 40,
    .l2_misses = 16,
    .llc_misses = 6,
    .l1i_misses = 9,
    .dtlb_misses = 3,
    .itlb_misses = 2,
};

static const struct test_machine_rates branchy = {.light_operations = 100, .branches = 450};

__attribute__((noinline)) void parent(void) {
    test_machine_use_profile(test_machine_define_profile(mixed));
    spin(100000000);
}

__attribute__((noinline)) void child(void) {
    test_machine_use_profile(test_machine_define_profile(branchy));
    spin(100000000);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    if (test_machine_define_profile((struct test_machine_rates){.light_operations = 99}) != 0) {
        return 1;
    }
    if (strcmp(mode, "fork") == 0 && fork() == 0) {
        child();
        return 0;
    }
    for (int round = strcmp(mode, "long") == 0 ? 5 : 1; round > 0; --round) parent();
    wait(NULL);
    return 0;
}
