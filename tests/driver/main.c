/* driver_cases NAME: loads the driver, runs one case, unloads, and checks that nothing was left behind. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "tests/vm/machine/test_machine.h"

static struct {
    const char* name;
    void (*run)(void);
} cases[128];
static int case_count;

void add_case(const char* name, void (*run)(void)) {
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

void check_range(const char* where, const char* what, int64_t value, int64_t low, int64_t high) {
    if (value >= low && value <= high) return;
    fprintf(stderr, "%s: %s is %ld, not %ld to %ld (errno: %m)\n", where, what, value, low, high);
    exit(1);
}

static void run_case(const char* name, void (*run)(void)) {
    /* In these cases something besides the driver writes the registers: perf, or a reset. */
    const bool others_write = strstr(name, "perf") || strstr(name, "watchdog") || strstr(name, "hotplug");
    set_watchdog(false);
    const struct registers before = read_registers();
    CHECK_EQUAL(load_module(), 0);
    const int status = wait_for(start(run));
    test_machine_set_options("");
    CHECK_EQUAL(unload_module(), 0);
    if (!others_write) check_registers_are(&before);
    check_perf_counts();
    set_watchdog(true);
    CHECK_EQUAL(status, 0);
}

int main(int count, char** arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    if (count == 2 && strcmp(arguments[1], "--spin") == 0) {
        spin_small();
        return 0;
    }
    for (int i = 0; count == 2 && i < case_count; i++) {
        if (strcmp(cases[i].name, arguments[1]) == 0) {
            run_case(cases[i].name, cases[i].run);
            return 0;
        }
    }
    fprintf(stderr, "Usage: SEPIA_MODULE=sepia.ko driver_cases CASE\n");
    return 2;
}
