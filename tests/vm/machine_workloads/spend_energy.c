/* spend_energy JOULES: spends them in ten steps, on each CPU in turn.
 * spend_energy JOULES ROUND: at once, as much as leaves JOULES to go until the next multiple of ROUND joules.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "../machine/test_machine.h"

int main(int argc, char** argv) {
    const uint64_t microjoules = argc > 1 ? strtoull(argv[1], NULL, 10) * 1000000 : 0;
    if (argc > 2) {
        const uint64_t round = strtoull(argv[2], NULL, 10) * 1000000;
        test_machine_spend(round - (test_machine_spend(0) + microjoules) % round);
        return 0;
    }
    for (int step = 0; step < 10; step++) {
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(step % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
        if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) return 1;
        test_machine_spend(microjoules / 10);
        usleep(30000);
    }
    return 0;
}
