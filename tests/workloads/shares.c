// Spends 60, 30 and 10% of its time in three functions, each under its own caller.
// Usage: shares [CPU_SECONDS [ROUNDS_BETWEEN_READINGS_OF_THE_CLOCK]]
#include <stdlib.h>

#include "burn.h"

// Aligned alike, since a loop's speed depends on where it lies in a cache line.
#define SHARE(name, caller, tenths)                          \
    KEPT __attribute__((aligned(64))) void name(long unit) { \
        SPIN((tenths)*unit);                                 \
    }                                                        \
    KEPT void caller(long unit) {                            \
        name(unit);                                          \
        STAY();                                              \
    }

SHARE(sixty, call_sixty, 6)
SHARE(thirty, call_thirty, 3)
SHARE(ten, call_ten, 1)

int main(int argc, char** argv) {
    unsigned seed = 1;
    const long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1) {
        for (long round = 0; round < rounds; ++round) {
            // Rounds differ in length, so that they never fall in step with the sampling.
            const long unit = 400000 + rand_r(&seed) % 400000;
            call_sixty(unit);
            call_thirty(unit);
            call_ten(unit);
        }
    }
    return 0;
}
