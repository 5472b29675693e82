/* Spends 120, 60 and 20 million instructions in three functions, and prints the model's tallies.
 * An argument says how many times. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../machine/test_machine.h"
#include "spin.h"

__attribute__((noinline)) void large(void) {
    spin(120000000);
}

__attribute__((noinline)) void medium(void) {
    spin(60000000);
}

__attribute__((noinline)) void small(void) {
    spin(20000000);
}

int main(int argc, char** argv) {
    const uint64_t accesses = test_machine_tally(TEST_MACHINE_ACCESSES);
    const uint64_t interrupts = test_machine_tally(TEST_MACHINE_INTERRUPTS);
    const uint64_t overflows = test_machine_tally(TEST_MACHINE_OVERFLOWS);
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
        large();
        medium();
        small();
    }
    printf("tallies %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
           test_machine_tally(TEST_MACHINE_ACCESSES) - accesses,
           test_machine_tally(TEST_MACHINE_INTERRUPTS) - interrupts,
           test_machine_tally(TEST_MACHINE_OVERFLOWS) - overflows);
    return 0;
}
