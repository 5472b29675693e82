// The System V shared memory through which the preloaded agent hands samples to the collector. C and C++.
// It needs no descriptor in the target, and vanishes with its last user even if the collector is killed.
#pragma once

#include <stdint.h>

// Holds "SEGMENT:COOKIE", both decimal.
#define SEPIA_WIRE_VARIABLE "SEPIA_AGENT"

enum {
    SEPIA_WIRE_VERSION = 1,
    // glibc keeps this signal for pthread_cancel, so a program cannot block, catch or wait for it.
    SEPIA_WIRE_SIGNAL = 32,
    SEPIA_WIRE_THREADS = 1 << 15,
    SEPIA_WIRE_MOST_SLOTS = 4096,
    SEPIA_WIRE_REGISTERS = 17,
    SEPIA_WIRE_RED_ZONE = 128,
    SEPIA_WIRE_NAME = 16,
};

enum SepiaWireMode { SEPIA_WIRE_SAMPLING, SEPIA_WIRE_PAUSED, SEPIA_WIRE_ENDED };

// A slot's state is one of these, or the id of the thread that is filling it.
enum { SEPIA_WIRE_FREE = 0, SEPIA_WIRE_READY = -1 };

enum SepiaWireKind {
    SEPIA_WIRE_SAMPLE = 1,   // The payload is a copy of the stack.
    SEPIA_WIRE_MAPPINGS = 2  // The payload is whole lines of /proc/PID/maps.
};

// Followed by its payload. Ids are those of the collector's pid namespace, and times are nanoseconds.
struct SepiaWireSlot {
    uint32_t kind;
    uint32_t payload_bytes;
    uint32_t pid;
    uint32_t tid;
    uint64_t image;  // See sepia_wire_image.
    uint64_t time;   // CLOCK_MONOTONIC.
    char process_name[SEPIA_WIRE_NAME];
    char thread_name[SEPIA_WIRE_NAME];

    uint64_t cpu_time;           // The thread's clock now,
    uint64_t previous_cpu_time;  // and at its timer's previous signal, or when that was set.
    uint32_t is_first;           // No signal came before this one.
    uint32_t cpu;
    uint64_t registers[SEPIA_WIRE_REGISTERS];  // In DWARF's order.
    uint64_t stack_start;
    uint64_t stack_was_cut;
};

// Followed by the slots.
struct SepiaWireArea {
    uint64_t cookie;  // Tells this segment from a later one with the same id.
    uint32_t version;
    uint32_t mode;
    uint64_t interval;       // Of CPU time between samples.
    uint64_t tick;           // The scheduler's, on which alone CPU timers fire.
    uint64_t pid_namespace;  // The inode of the collector's.
    uint64_t proc_device;    // Of the collector's /proc.
    uint32_t slot_count;
    uint32_t slot_bytes;
    uint32_t stack_bytes;  // The most to copy, red zone included.
    uint32_t unused;
    uint64_t lost_samples;
    uint32_t timed_threads[SEPIA_WIRE_THREADS];  // Each that has a timer, at its id modulo the size.
    int32_t states[SEPIA_WIRE_MOST_SLOTS];
};

static inline struct SepiaWireSlot* sepia_wire_slot(struct SepiaWireArea* area, uint32_t slot_bytes,
                                                    uint32_t index) {
    return (struct SepiaWireSlot*)((char*)(area + 1) + (uint64_t)index * slot_bytes);
}

// Changes at an exec. The arguments are the values of AT_ENTRY, AT_BASE and AT_RANDOM, all addresses.
static inline uint64_t sepia_wire_image(uint64_t entry, uint64_t base, uint64_t random) {
    return (entry * 1000003 + base) * 1000003 + random;
}
