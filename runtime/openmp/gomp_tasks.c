// Follows libgomp's tasks, since a thread that runs one inside a barrier is not waiting. libgomp copies and
// writes a task's data, so nothing can travel with it: each body gets a function of its own instead.
#include "runtime/interpose/next.h"
#include "runtime/openmp/constructs.h"
#include "runtime/openmp/gomp_runtimes.h"

typedef void (*Body)(void*);
typedef void (*Copier)(void*, void*);

enum { BODIES = 512, WITHOUT_TASKGROUP = 1 << 11 };

static Body bodies[BODIES];  // A hash table.

__attribute__((noinline)) static void run_task(void* data, unsigned index) {
    const Body body = __atomic_load_n(&bodies[index], __ATOMIC_RELAXED);
    struct Thread* thread = own_record;
    struct Scope* scope = thread != NULL ? innermost_scope(thread) : NULL;
    if (scope == NULL || scope->state == WORKING || scope->task_start != 0) return body(data);
    begin_task(scope);
    body(data);
    end_task(thread, scope);
}

// These count in octal.
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
    EIGHT(X, n##0)       \
    EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_INDEX(X) \
    SIXTY_FOUR(X, 00) \
    SIXTY_FOUR(X, 01) \
    SIXTY_FOUR(X, 02) \
    SIXTY_FOUR(X, 03) SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)

#define DEFINE_RUNNER(index)                   \
    static void run_task_##index(void* data) { \
        run_task(data, index);                 \
    }
EACH_INDEX(DEFINE_RUNNER)

#define AS_CASE(index) \
    case index:        \
        return run_task_##index;

// Not a table, which every process would have to relocate.
static Body runner_at(unsigned index) {
    switch (index) { EACH_INDEX(AS_CASE) }
    return NULL;
}

// The body itself, where the table is full.
static Body runner_of(const struct Runtime* runtime, Body body) {
    if (runtime->has_ompt || own_record == NULL) return body;
    for (unsigned step = 0; step < BODIES; ++step) {
        const unsigned index = (unsigned)((uint64_t)body / 16 + step) % BODIES;
        Body seen = __atomic_load_n(&bodies[index], __ATOMIC_RELAXED);
        if (seen == NULL)
            __atomic_compare_exchange_n(&bodies[index], &seen, body, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
        if (seen == NULL || seen == body) return runner_at(index);
    }
    return body;
}

// Older compilers pass fewer arguments, and `flags` then says not to read the others.
STAND_IN(GOMP_task, "GOMP_2.0");
EXPORTED void wrap_GOMP_task(Body body, void* data, Copier copy, long size, long alignment, bool may_defer,
                             unsigned flags, void** dependences, int priority, void* event) {
    const struct Runtime* runtime = runtime_of(body);
    __typeof__(wrap_GOMP_task)* next = runtime->calls[CALL_GOMP_task];
    next(runner_of(runtime, body), data, copy, size, alignment, may_defer, flags, dependences, priority,
         event);
}

#define WRAP_TASKLOOP(name)                                                                                  \
    STAND_IN(name, "GOMP_4.5");                                                                              \
    EXPORTED void wrap_##name(Body body, void* data, Copier copy, long size, long alignment, unsigned flags, \
                              unsigned long tasks, int priority, long from, long to, long step) {            \
        const struct Runtime* runtime = runtime_of(body);                                                    \
        __typeof__(wrap_##name)* next = runtime->calls[CALL_##name];                                         \
        const Body runner = runner_of(runtime, body);                                                        \
        if (runner == body || (flags & WITHOUT_TASKGROUP) != 0)                                              \
            return next(runner, data, copy, size, alignment, flags, tasks, priority, from, to, step);        \
        begin_wait(own_record, SEPIA_OPENMP_TASKWAIT, (uint64_t)body);                                       \
        next(runner, data, copy, size, alignment, flags, tasks, priority, from, to, step);                   \
        end_wait(own_record);                                                                                \
    }
WRAP_TASKLOOP(GOMP_taskloop)
WRAP_TASKLOOP(GOMP_taskloop_ull)
