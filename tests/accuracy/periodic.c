// Is in three functions for 60, 30 and 10% of each period of the wall clock, as a control loop or a game is.
// A sampler with the same period sees only one of them. Usage: periodic CPU_SECONDS PERIOD_MICROSECONDS
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workloads/burn.h"

static const long kLongestStep = 20000;  // In nanoseconds, unless the program was interrupted.

static int scheduler_statistics;

static long nanoseconds_waiting_for_a_cpu(void) {
    char text[96] = "";
    char* second_field = text;
    if (pread(scheduler_statistics, text, sizeof text - 1, 0) > 0) strtol(text, &second_field, 10);
    return strtol(second_field, NULL, 10);
}

// The clock stops while another program has the CPU, as a sampler's does. The scheduler takes the CPU at the
// same phases again and again, which would change the shares.
static long phase(long period) {
    static long previous, waited;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const long now = time.tv_sec * 1000000000 + time.tv_nsec;
    if (now - previous > kLongestStep) waited = nanoseconds_waiting_for_a_cpu();
    previous = now;
    return (now - waited) % period * 10 / period;
}

#define SHARE(name, from, to)                                                                               \
    KEPT void name(long period) {                                                                           \
        for (long tenth = phase(period); tenth >= (from) && tenth < (to); tenth = phase(period)) SPIN(300); \
    }

SHARE(sixty, 0, 6)
SHARE(thirty, 6, 9)
SHARE(ten, 9, 10)

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    scheduler_statistics = open("/proc/thread-self/schedstat", O_RDONLY);
    const long period = 1000 * strtol(argv[2], NULL, 10);
    FOR_CPU_SECONDS(strtod(argv[1], NULL)) {
        sixty(period);
        thirty(period);
        ten(period);
    }
    return 0;
}
