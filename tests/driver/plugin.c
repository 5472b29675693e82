/* A library that spends ten million instructions. */
#include "tests/vm/machine_workloads/spin.h"

void spin_in_plugin(void) {
    spin(10000000);
}
