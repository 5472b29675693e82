// OpenMP programs that time themselves, and print their figures. Usage: timed CASE [COUNT]
// The tests find a construct's line by the comment after it.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void) {
    return seconds(CLOCK_MONOTONIC);
}

// Returns the CPU time that it took.
__attribute__((noinline)) static double work_until(double end) {
    const double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    while (now() < end) {
        for (volatile int step = 0; step < 10000; ++step) {
        }
    }
    return seconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

static double half_gap(const double ends[2]) {
    return (ends[0] > ends[1] ? ends[0] - ends[1] : ends[1] - ends[0]) / 2;
}

__attribute__((noinline)) static void uneven(int rounds) {
    double elapsed = 0, gain = 0, worked[2] = {0, 0};
    const double first = now();
    for (int round = 0; round < rounds; ++round) {
        double ends[2];
        const double start = now();
#pragma omp parallel num_threads(2)  // uneven
        {
            const int thread = omp_get_thread_num();
            worked[thread] += work_until(now() + (thread == 0 ? 0.06 : 0.02));
            ends[thread] = now();
        }
        elapsed += now() - start;
        gain += half_gap(ends);
    }
    printf("outside %f\n", seconds(CLOCK_PROCESS_CPUTIME_ID) - worked[0] - worked[1]);
    usleep(100000);
    printf("elapsed %f\ngain %f\nserial %f\n", elapsed, gain, now() - first - elapsed);
}

// Each thread has as much work in all, but not at the same time.
__attribute__((noinline)) static void phases(void) {
    double ends[2][2];
#pragma omp parallel num_threads(2)  // phases
    {
        const int thread = omp_get_thread_num();
        work_until(now() + (thread == 0 ? 0.09 : 0.03));
        ends[0][thread] = now();
#pragma omp barrier  // between
        work_until(now() + (thread == 1 ? 0.09 : 0.03));
        ends[1][thread] = now();
    }
    printf("first %f\nsecond %f\n", half_gap(ends[0]), half_gap(ends[1]));
}

// All the work is done inside barriers: first that of `single`, and then the region's.
__attribute__((noinline)) static void tasks(void) {
    double lengths[40];
#pragma omp parallel num_threads(2)
    for (int half = 0; half < 2; ++half) {
#pragma omp barrier
#pragma omp single nowait
        for (int task = 20 * half; task < 20 * half + 20; ++task) {
#pragma omp task firstprivate(task) shared(lengths)
            {
                const double start = now();
                work_until(start + 0.005);
                lengths[task] = now() - start;
            }
        }
    }
    double sum = 0;
    for (int task = 0; task < 40; ++task) sum += lengths[task];
    printf("worked %f\n", sum);
}

__attribute__((noinline)) static void locks(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    double at_critical = 0, at_lock = 0;
#pragma omp parallel num_threads(2) reduction(+ : at_critical, at_lock)
    {
        for (int round = 0; round < 5; ++round) {
            const double start = now();
#pragma omp critical  // critical
            {
                at_critical += now() - start;
                usleep(10000);
            }
        }
#pragma omp barrier
        for (int round = 0; round < 3000; ++round) {
            const double start = now();
            omp_set_lock(&lock);  // lock
            at_lock += now() - start;
            if (round < 3) usleep(10000);
            omp_unset_lock(&lock);
        }
    }
    printf("critical %f\nlock %f\n", at_critical, at_lock);
}

__attribute__((noinline)) static void brief(int count, int barriers) {
    volatile int last[2][32];
    const double start = now();
    for (int round = 0; round < count; ++round) {
#pragma omp parallel  // brief
        {
            last[omp_get_thread_num() % 2][0] = round;
            for (int barrier = 0; barrier < barriers; ++barrier) {
#pragma omp barrier
            }
        }
    }
    printf("nanoseconds %f\n", 1e9 * (now() - start) / count + 0 * last[0][0]);
}

__attribute__((noinline)) static void endless(void) {
    const double end = now() + 60;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) {
            usleep(300000);
            _exit(0);
        }
        while (now() < end) usleep(1000);
    }
    puts("it ended");
}

// It has nothing left to do afterwards, so it jumps to the runtime.
__attribute__((noinline)) static void jumping(void) {
#pragma omp parallel  // jumping
    usleep(1);
}

int main(int argc, char** argv) {
    const int count = argc > 2 ? atoi(argv[2]) : 5;
    if (omp_get_max_threads() < 1) return 1;  // The runtime starts here, and not within a timed region.
    if (strcmp(argv[1], "uneven") == 0) uneven(count);
    if (strcmp(argv[1], "phases") == 0) phases();
    if (strcmp(argv[1], "tasks") == 0) tasks();
    if (strcmp(argv[1], "locks") == 0) locks();
    if (strcmp(argv[1], "brief") == 0) brief(count, argc > 3 ? atoi(argv[3]) : 0);
    if (strcmp(argv[1], "jumping") == 0) jumping();
    if (strcmp(argv[1], "endless") == 0) endless();
    return 0;
}
