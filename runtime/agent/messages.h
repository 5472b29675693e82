// The settings and records of the channel through which the preloaded agent hands over samples. C and C++.
#pragma once

#include <stdint.h>

#include "arch/sampled_registers.h"

// Holds the channel's address.
#define SEPIA_AGENT_VARIABLE "SEPIA_AGENT"
// Or this one does, beside the perf backend. The agent then joins only in a process that has Python in it.
#define SEPIA_PYTHON_AGENT_VARIABLE "SEPIA_PYTHON_AGENT"
// That address is followed by a slash and the collector's own value of this line of /proc/self/status. Its
// filters evidently allow perf events, and any further one may not.
#define SEPIA_SECCOMP_LINE "\nSeccomp_filters:\t"

// perf_event_attr's remove_on_exec, of Linux 5.13, in the word of flags after read_format.
#define SEPIA_REMOVE_ON_EXEC (1ULL << 36)

enum {
    // glibc keeps this signal for pthread_cancel, so a program cannot block, catch or wait for it.
    SEPIA_AGENT_SIGNAL = 32,
    SEPIA_AGENT_THREADS = 1 << 15,
    SEPIA_AGENT_NAME = 16,
    // Twice the longest line of /proc/PID/maps, whose path may be escaped to four times PATH_MAX.
    SEPIA_AGENT_MAPPINGS_BYTES = 36 << 10,
};

enum SepiaAgentMode { SEPIA_AGENT_SAMPLING, SEPIA_AGENT_PAUSED, SEPIA_AGENT_ENDED };

struct SepiaAgentSettings {
    uint32_t mode;
    uint32_t stack_bytes;  // The most to copy, red zone included.
    uint64_t interval;     // Of CPU time between samples.
    uint64_t tick;         // The scheduler's, on which alone CPU timers fire.
    uint64_t reads_python;
    uint32_t timed_threads[SEPIA_AGENT_THREADS];  // Each that has a timer, at its id modulo the size.
};

// Each record is a SepiaThreadState, and then:
enum SepiaAgentKind {
    SEPIA_AGENT_SAMPLE = 1,    // the items of Python's frames, and a copy of the stack;
    SEPIA_AGENT_MAPPINGS = 2,  // whole lines of /proc/PID/maps;
    // or nothing. Beside the perf backend, the agent samples a thread's user side between these two.
    SEPIA_AGENT_TAKES_OVER = 3,
    SEPIA_AGENT_HANDS_BACK = 4,
};

struct SepiaThreadState {
    uint64_t image;  // See sepia_image_id.
    char process_name[SEPIA_AGENT_NAME];
    char thread_name[SEPIA_AGENT_NAME];

    // The rest is for samples. Times are nanoseconds.
    uint64_t cpu_time;           // The thread's clock now,
    uint64_t previous_cpu_time;  // and at its timer's previous signal, or when that was set.
    uint32_t is_first;           // No signal came before this one.
    uint32_t cpu;
    uint64_t registers[SEPIA_REGISTERS];
    uint64_t stack_start;
    uint64_t stack_was_cut;
    uint64_t python_bytes;
    uint64_t interval;      // The collector's, which is what a sample beside perf weighs.
    uint64_t signal_stack;  // Where the handler ran.
};

// Changes at an exec. The arguments are the values of AT_ENTRY, AT_BASE and AT_RANDOM, all addresses.
static inline uint64_t sepia_image_id(uint64_t entry, uint64_t base, uint64_t random) {
    return (entry * 1000003 + base) * 1000003 + random;
}
