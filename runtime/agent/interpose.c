// The few functions that the agent stands in front of, to learn of new threads and of loaded code.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "runtime/agent/agent.h"

typedef void* (*Routine)(void*);

struct Start {
    Routine routine;
    void* argument;
    bool is_taken;
    bool is_allocated;
};

// A thread's first free() makes glibc reserve an arena for it, so malloc is only the last resort.
static struct Start starts[256];

static struct Start* new_start(Routine routine, void* argument) {
    if (!start_process()) return NULL;
    struct Start* start = NULL;
    for (size_t index = 0; start == NULL && index < sizeof starts / sizeof *starts; ++index) {
        if (!__atomic_exchange_n(&starts[index].is_taken, true, __ATOMIC_ACQUIRE)) start = &starts[index];
    }
    if (start == NULL) {
        if ((start = malloc(sizeof *start)) == NULL) return NULL;
        start->is_allocated = true;
    }
    start->routine = routine;
    start->argument = argument;
    return start;
}

static void release_start(struct Start* start) {
    if (start->is_allocated) {
        free(start);
    } else {
        __atomic_store_n(&start->is_taken, false, __ATOMIC_RELEASE);
    }
}

static void* run_thread(void* opaque) {
    const Routine routine = ((struct Start*)opaque)->routine;
    void* argument = ((struct Start*)opaque)->argument;
    release_start(opaque);
    start_timer((uint64_t)pthread_self());  // glibc keeps a thread's descriptor above its stack.
    return routine(argument);
}

EXPORTED int pthread_create(pthread_t* created, const pthread_attr_t* attributes, Routine routine,
                            void* argument) {
    NEXT(pthread_create);
    struct Start* start = new_start(routine, argument);
    if (start == NULL) return next(created, attributes, routine, argument);
    const int error = next(created, attributes, run_thread, start);
    if (error != 0) release_start(start);
    return error;
}

// From <threads.h>, which glibc has only since 2.28.
enum { THRD_SUCCESS = 0, THRD_ERROR = 2 };

// Its routine really returns an int, which differs only in how much of a register it fills.
EXPORTED int thrd_create(pthread_t* created, Routine routine, void* argument) {
    NEXT(thrd_create);
    if (next == NULL) return THRD_ERROR;
    struct Start* start = new_start(routine, argument);
    if (start == NULL) return next(created, routine, argument);
    const int outcome = next(created, run_thread, start);
    if (outcome != THRD_SUCCESS) release_start(start);
    return outcome;
}

// Its first call installs glibc's handler over ours. That one ignores the timers' signals.
EXPORTED int pthread_cancel(pthread_t cancelled) {
    NEXT(pthread_cancel);
    const int error = next(cancelled);
    if (process.settings != NULL) claim_signal();
    return error;
}

EXPORTED int dlclose(void* library) {
    NEXT(dlclose);
    if (process.is_beside_perf) return next(library);
    const int error = next(library);
    mark_mappings_stale();
    return error;
}

// Each library calls this as it is loaded, before its constructors. Wrapping dlopen would not do: it searches
// the run path of its caller.
EXPORTED void __gmon_start__(void) {
    mark_mappings_stale();
    join_if_python_was_loaded();
}
