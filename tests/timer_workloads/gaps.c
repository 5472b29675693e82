// Measures what a spinning thread loses, in a way that other load on the machine hardly changes.
// Usage: gaps CPU_SECONDS
// Prints, as shares of its work: the CPU time that went to something else, such as a signal handler, and the
// time that it neither ran nor waited for a CPU. Then its CPU seconds.
#include <stdio.h>
#include <stdlib.h>

#include "tests/workloads/burn.h"

static const double kLongestStep = 1e-6;

static double seconds_in_line(void) {
    FILE* file = fopen("/proc/thread-self/schedstat", "r");
    double waited = 0;
    if (file == NULL || fscanf(file, "%*f %lf", &waited) != 1) exit(1);
    fclose(file);
    return waited / 1e9;
}

int main(int argc, char** argv) {
    const double wanted = argc > 1 ? strtod(argv[1], NULL) : 1;
    const double waited_before = seconds_in_line();
    const double ran_before = thread_seconds();
    const double start = monotonic_seconds();
    double worked = 0;
    double last = start;
    while (worked < wanted) {
        const double now = monotonic_seconds();
        if (now - last < kLongestStep) worked += now - last;
        last = now;
    }
    const double waited = seconds_in_line() - waited_before;
    const double ran = thread_seconds() - ran_before;
    printf("%f %f %f\n", ran / worked - 1, (last - start - ran - waited) / worked, thread_seconds());
    return 0;
}
