// What the shim keeps of each thread that uses OpenMP. It is mapped apart, since thread-local storage comes
// out of every thread's stack, and is never unmapped, since one thread may point into another's.
#pragma once

#include <stddef.h>

#include "runtime/openmp/tallies.h"

#pragma GCC visibility push(hidden)

enum { MOST_NESTED_REGIONS = 8, MOST_SCOPES = 64 };

// One run of a parallel region. It belongs to the thread that started it, and its team writes the times.
struct Instance {
    __attribute__((aligned(64))) uint64_t site;
    uint64_t start;
    uint64_t last_done;    // When the last thread ran out of work,
    uint64_t busy;         // and for how long, from `start`, they had had some.
    uint64_t arrivals[2];  // The last at a barrier. A thread may reach the next before another has left.
    uint32_t team;
    uint32_t scopes_below;
    bool is_nested;
    bool is_announced;
    // Of libgomp.
    void (*body)(void*);
    void* data;
    const struct Runtime* runtime;
};

enum ScopeKind { WORKING, WAITING, DONE };

// Something that a thread is in. Tasks run inside waits, and may wait or start regions themselves.
struct Scope {
    enum ScopeKind state;
    enum SepiaOpenMpKind kind;
    struct Instance* instance;  // Or null.
    uint64_t region;
    uint32_t team;
    uint32_t barriers;  // How many it has passed.
    uint64_t site;
    uint64_t start;
    uint64_t task_start;  // Of the one that it runs meanwhile, or 0.
    uint64_t in_tasks;
    uint64_t waited_before;
    const void* task;  // Under OMPT, the one that waits.
};

struct Thread {
    struct Instance instances[MOST_NESTED_REGIONS];
    struct Thread* next;
    bool is_taken;
    uint32_t instance_count;
    uint32_t scope_count;
    uint32_t unkept_waits;    // Those that found no room in `scopes`,
    uint32_t unkept_regions;  // and likewise for GOMP_parallel_start.
    uint64_t waited;          // In all its life.
    uint64_t lock_site;       // Under OMPT, of the one that it is asking for.
    uint64_t lock_start;
    struct Scope scopes[MOST_SCOPES];
    struct Tallies tallies;
};

extern __thread struct Thread* own_record;
struct Thread* add_own_thread(void);

// Null where nothing is recorded.
static inline struct Thread* own_thread(void) {
    return own_record != NULL ? own_record : add_own_thread();
}

#pragma GCC visibility pop
