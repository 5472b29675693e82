// The settings and records of the channel through which the heap's shim reports. C and C++.
#pragma once

#include <stdint.h>

#include "arch/sampled_registers.h"

// Holds the channel's address.
#define SEPIA_HEAP_VARIABLE "SEPIA_HEAP"
#define SEPIA_HEAP_LIBRARY "libsepia-heap.so"

enum {
    SEPIA_HEAP_NAME = 16,
    SEPIA_HEAP_MIRRORS = 32,
    SEPIA_HEAP_NO_MIRROR = SEPIA_HEAP_MIRRORS,
    SEPIA_HEAP_LINE = 64,  // Stacks are compared in pieces of this size.
    SEPIA_HEAP_MOST_STACK_BYTES = 1 << 20,
    SEPIA_HEAP_MAPPINGS_BYTES = 36 << 10,  // Twice the longest line of /proc/PID/maps.
};

struct SepiaHeapSettings {
    uint64_t sample_bytes;
    uint32_t stack_bytes;  // The most to copy. Whole pages.
    uint32_t follows_python;
    uint32_t is_paused;
    uint32_t must_wait;  // The collector is behind.
    uint32_t heartbeat;  // Rises while it runs.

    // The shims write these.
    __attribute__((aligned(64))) uint64_t lost;  // Records.
    uint32_t heartbeat_given_up_at;
    uint32_t nameless_processes;  // They could not tell their ids.
};

enum SepiaHeapKind {
    SEPIA_HEAP_HELLO = 1,  // SepiaHeapHello, before any other of a program or of a forked child.
    SEPIA_HEAP_THREAD,     // Its name.
    SEPIA_HEAP_MAPPINGS,   // Whole lines of /proc/PID/maps.
    SEPIA_HEAP_EXITING,    // Nothing. Destructors may yet follow.

    // A program's name, and why its heap is not seen.
    SEPIA_HEAP_NOT_PRELOADED,
    SEPIA_HEAP_OWN_ALLOCATOR,
    SEPIA_HEAP_SANDBOXED,

    // An address. It is sent before the call, after which another thread may be given the same.
    SEPIA_HEAP_FREE,
    SEPIA_HEAP_RESIZE,       // As a free,
    SEPIA_HEAP_NOT_RESIZED,  // but this takes it back.

    // SepiaHeapRange
    SEPIA_HEAP_UNMAP,
    SEPIA_HEAP_RESERVE,            // Anonymous, and of no use until it is made accessible.
    SEPIA_HEAP_MAKE_INACCESSIBLE,  // What is anonymous in it is only reserved again.
    SEPIA_HEAP_REMAP_FROM,         // The thread's next SEPIA_HEAP_REMAP_TO says where it went.

    // SepiaHeapCall
    SEPIA_HEAP_ALLOCATE,
    SEPIA_HEAP_MAP,
    SEPIA_HEAP_MAKE_ACCESSIBLE,
    SEPIA_HEAP_REMAP_TO,

    SEPIA_HEAP_KINDS,
};

struct SepiaHeapRange {
    uint64_t start;
    uint64_t bytes;
};

struct SepiaHeapHello {
    uint64_t birth;              // Tells it from any other program with its pid. Threads may race to send it.
    struct SepiaHeapRange shim;  // Its own frames are in no stack.
    uint64_t is_forked;
    char name[SEPIA_HEAP_NAME];
};

// It is followed by Python's items, and then by runs of the stack, each a SepiaHeapRun and its bytes.
//
// From one call to the next most of a stack stays the same. So both sides keep mirrors, which start as zeros
// and end where each copy ends, and only the runs that differ from the mirror are sent.
struct SepiaHeapCall {
    struct SepiaHeapRange block;
    uint64_t registers[SEPIA_REGISTERS];
    uint64_t stack_start;
    uint32_t stack_bytes;
    uint32_t stack_was_cut;
    uint32_t python_bytes;
    uint32_t mirror;
    uint64_t earlier_calls;  // That went through this mirror.
};

struct SepiaHeapRun {
    uint32_t offset;  // From `stack_start`.
    uint32_t bytes;   // A multiple of 8.
};

static inline uint32_t sepia_heap_most_run_bytes(uint32_t stack_bytes) {
    return stack_bytes + (stack_bytes / SEPIA_HEAP_LINE / 2 + 1) * (uint32_t)sizeof(struct SepiaHeapRun);
}
