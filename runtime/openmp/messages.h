// What OpenMP's shim sends. C and C++.
#pragma once

#include <stdint.h>

enum SepiaOpenMpMessage {
    SEPIA_OPENMP_ALONE,      // A SepiaOpenMpTally of one occasion,
    SEPIA_OPENMP_SUM,        // of any number of brief ones,
    SEPIA_OPENMP_BEGUN,      // or of an outermost region that may take long. Its end then comes alone.
    SEPIA_OPENMP_OTHER_TOOL  // No payload. LLVM's runtime takes one tool, and the program has its own.
};

// Stored by value.
enum SepiaOpenMpKind {
    SEPIA_OPENMP_REGION,  // On the thread that started it.
    SEPIA_OPENMP_NESTED_REGION,
    SEPIA_OPENMP_WORK,  // One thread's part in a region, without its waits.
    SEPIA_OPENMP_BARRIER,
    SEPIA_OPENMP_TASKWAIT,
    SEPIA_OPENMP_CRITICAL,
    SEPIA_OPENMP_LOCK,
    SEPIA_OPENMP_ORDERED,
    SEPIA_OPENMP_ATOMIC,
    SEPIA_OPENMP_KINDS
};

// Times are in nanoseconds.
struct SepiaOpenMpTally {
    uint64_t site;    // An address within the construct's code.
    uint64_t region;  // The site of the region that it is, or is in; or 0.
    uint64_t start;
    uint64_t end;
    uint64_t count;
    uint64_t time;
    uint64_t team_time;  // Of a region: `time`, once for each thread.
    // The time for which threads stood at the barrier before the last one came, divided by their number. A
    // region has that of the barrier at its end.
    uint64_t gain;
    uint32_t tid;
    uint16_t team;  // The most threads.
    uint16_t kind;
};
