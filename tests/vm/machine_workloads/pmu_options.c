/* pmu_options NAME+NAME...: replaces the PMU model's options while the machine runs. */
#include <stdio.h>

#include "../machine/test_machine.h"

int main(int argc, char** argv) {
    if (test_machine_set_options(argc > 1 ? argv[1] : "")) return 0;
    fputs("pmu_options: the model has no such option\n", stderr);
    return 1;
}
