/* Four functions, each with its own bottleneck. Usage: bottlenecks TURNS, in which they share their
 * instructions. */
#include <stdlib.h>

#include "../machine/test_machine.h"
#include "spin.h"

#define INSTRUCTIONS 150000000

#define FUNCTION(name)                                                       \
    __attribute__((noinline)) void name(uint64_t profile, uint64_t length) { \
        test_machine_use_profile(profile);                                   \
        spin(length);                                                        \
    }

FUNCTION(waits_for_memory)
FUNCTION(mispredicts)
FUNCTION(waits_for_code)
FUNCTION(retires)

int main(int argc, char** argv) {
    const uint64_t turns = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    const uint64_t memory = test_machine_define_profile(
        (struct test_machine_rates){20, 2, 3, 1, 3, 1, 60, 10, .branches = 100, .loads = 400,
                                    .l1d_misses = 80, .l2_misses = 40, .llc_misses = 30});
    const uint64_t branches =
        test_machine_define_profile((struct test_machine_rates){25, 2, 45, 3, 6, 4, 8, 7, .branches = 300});
    const uint64_t code = test_machine_define_profile(
        (struct test_machine_rates){25, 3, 4, 1, 45, 10, 6, 6, .branches = 100, .itlb_misses = 8});
    const uint64_t useful =
        test_machine_define_profile((struct test_machine_rates){78, 2, 2, 1, 3, 4, 4, 6, .branches = 100});
    if (memory == 0 || branches == 0 || code == 0 || useful == 0 || turns == 0) {
        return 1;
    }
    for (uint64_t turn = 0; turn < turns; turn++) {
        waits_for_memory(memory, INSTRUCTIONS / turns);
        mispredicts(branches, INSTRUCTIONS / turns);
        waits_for_code(code, INSTRUCTIONS / turns);
        retires(useful, 4ULL * INSTRUCTIONS / turns);
    }
    return 0;
}
