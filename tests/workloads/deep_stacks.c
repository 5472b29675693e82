// Stacks for a backend that copies all of one, and sends only what changed.
// Usage: deep-stacks deep|deep-thread|sparse|sides|pauses CPU_SECONDS [KIB]
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#define USE(buffer) __asm__ volatile("" ::"r"(buffer) : "memory")

static double seconds;
static int kibibytes = 500;
static void (*volatile innermost)(void);
static volatile char filling = 1;

// Each call takes a KiB, with its return address.
KEPT static void descend(int depth) {
    char buffer[1024 - 24];
    memset(buffer, filling, sizeof buffer);
    USE(buffer);
    if (depth > 1) {
        descend(depth - 1);
    } else {
        innermost();
    }
    USE(buffer);
}

KEPT static void at_bottom(void) {
    burn(seconds);
    STAY();
}

KEPT static void* deep(void* unused) {
    innermost = at_bottom;
    descend(kibibytes);
    STAY();
    return unused;
}

KEPT static void sparse(void) {
    char buffer[500 << 10];
    USE(buffer);
    burn(seconds);
    STAY();
}

// A stack that ends in one side's function began in the same side's, and what lies between is the same.
#define SIDE(side)                        \
    KEPT static void side##_end(void) {   \
        SPIN(100000);                     \
    }                                     \
    KEPT static void side##_start(void) { \
        innermost = side##_end;           \
        descend(kibibytes);               \
        STAY();                           \
    }

SIDE(left)
SIDE(right)

// Now and then every page changes.
KEPT static void sides(void) {
    unsigned random = 1;
    FOR_CPU_SECONDS(seconds) {
        if (rand_r(&random) % 256 == 0) ++filling;
        (rand_r(&random) % 2 == 0 ? left_start : right_start)();
    }
}

static int by_size(const void* one, const void* other) {
    return (*(const float*)one > *(const float*)other) - (*(const float*)one < *(const float*)other);
}

// Prints the microseconds of each gap between two readings of the clock, the shortest first.
KEPT static void note_pauses(void) {
    static float gaps[1 << 20];
    memset(gaps, 0, sizeof gaps);
    size_t count = 0;
    double last = monotonic_seconds();
    for (const double end = last + seconds; last < end && count < sizeof gaps / sizeof *gaps;) {
        const double now = monotonic_seconds();
        if (now - last > 1e-6) gaps[count++] = (float)((now - last) * 1e6);
        last = now;
    }
    qsort(gaps, count, sizeof *gaps, by_size);
    for (size_t index = 0; index < count; ++index) printf("%.2f\n", gaps[index]);
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    seconds = strtod(argv[2], NULL);
    if (argc > 3) kibibytes = (int)strtol(argv[3], NULL, 10);
    pthread_t thread;
    if (strcmp(argv[1], "deep") == 0) {
        deep(NULL);
    } else if (strcmp(argv[1], "deep-thread") == 0) {
        if (pthread_create(&thread, NULL, deep, NULL) != 0) return 1;
        pthread_join(thread, NULL);
    } else if (strcmp(argv[1], "sparse") == 0) {
        sparse();
    } else if (strcmp(argv[1], "sides") == 0) {
        sides();
    } else if (strcmp(argv[1], "pauses") == 0) {
        innermost = note_pauses;
        descend(kibibytes);
    } else {
        return 2;
    }
    return 0;
}
