// Follows LLVM's and Intel's runtimes as a tool, by chapter 4 of the OpenMP 5.0 specification.
#include <errno.h>
#include <stdlib.h>

#include "runtime/guest/guest.h"
#include "runtime/interpose/next.h"
#include "runtime/openmp/constructs.h"

// The specification's values.
enum {
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_TASK_SCHEDULE = 6,
    ON_IMPLICIT_TASK = 7,
    ON_SYNC_REGION_WAIT = 16,
    ON_MUTEX_ACQUIRE = 26,
    ON_MUTEX_ACQUIRED = 27,
};
enum { SCOPE_BEGIN = 1 };
enum { TASK_IS_INITIAL = 1, PARALLEL_IS_LEAGUE = 0x40000000 };
enum { SYNC_IMPLICIT = 2, SYNC_TASKWAIT = 5, SYNC_TASKGROUP = 6, SYNC_END_OF_REGION = 9, SYNC_TEAMS = 10 };
enum { MUTEX_CRITICAL = 5, MUTEX_ATOMIC = 6, MUTEX_ORDERED = 7 };

typedef void (*Callback)(void);
typedef Callback (*LookUp)(const char* name);

struct Tool {
    int (*initialize)(LookUp look_up, int device, void** data);
    void (*finalize)(void** data);
    void* data;
};

static uint64_t call_before(const void* return_address) {
    return return_address != NULL ? (uint64_t)return_address - 1 : 0;
}

static void on_parallel_begin(void** task, const void* frame, void** region, unsigned wanted, int flags,
                              const void* return_address) {
    (void)task, (void)frame, (void)wanted;
    struct Thread* thread = own_thread();
    *region = thread != NULL && (flags & PARALLEL_IS_LEAGUE) == 0
                  ? begin_region(thread, call_before(return_address))
                  : NULL;
}

static void on_parallel_end(void** region) {
    if (own_record != NULL && region != NULL && *region != NULL) end_region(own_record, *region);
}

static void on_implicit_task(int endpoint, void** region, void** task, unsigned team, unsigned index,
                             int flags) {
    (void)index;
    struct Thread* thread = (flags & TASK_IS_INITIAL) == 0 && task != NULL ? own_thread() : NULL;
    if (thread == NULL) return;
    if (endpoint != SCOPE_BEGIN) return end_work(thread, *task);  // A team of one has no barrier.
    *task = region != NULL ? *region : NULL;
    if (*task != NULL) begin_work(thread, *task, team);
}

// Before OpenMP 5.1, only its address tells a region's last barrier from a loop's. Workers are given none.
static bool ends_region(const struct Scope* scope, int kind, uint64_t site) {
    return scope != NULL && scope->state == WORKING &&
           (kind == SYNC_END_OF_REGION || (kind == SYNC_IMPLICIT && (site == 0 || site == scope->region)));
}

static void on_sync_region_wait(int kind, int endpoint, void** region, void** task,
                                const void* return_address) {
    (void)region;
    struct Thread* thread = own_record;
    if (thread == NULL || kind == SYNC_TEAMS) return;
    if (endpoint != SCOPE_BEGIN) return end_wait(thread);
    const uint64_t site = call_before(return_address);
    struct Scope* scope = innermost_scope(thread);
    if (ends_region(scope, kind, site)) {
        end_work(thread, scope->instance);
    } else {
        const bool is_for_tasks = kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP;
        // A worker's end of a region that is not followed would last until its next one.
        if (!is_for_tasks && (scope == NULL || scope->state != WORKING)) return;
        begin_wait(thread, is_for_tasks ? SEPIA_OPENMP_TASKWAIT : SEPIA_OPENMP_BARRIER, site);
    }
    if ((scope = innermost_scope(thread)) != NULL) scope->task = task;
}

static void on_task_schedule(void** prior, int status, void** next) {
    (void)status;
    struct Scope* scope = own_record != NULL ? innermost_scope(own_record) : NULL;
    if (scope == NULL || scope->state == WORKING) return;
    if (scope->task_start == 0 && scope->task == prior) {
        begin_task(scope);
    } else if (scope->task_start != 0 && scope->task == next) {
        end_task(own_record, scope);
    }
}

// A test that fails, and a nested lock that is held already, are never said to be acquired.
static void on_mutex_acquire(int kind, unsigned hint, unsigned method, uint64_t lock,
                             const void* return_address) {
    (void)kind, (void)hint, (void)method, (void)lock;
    struct Thread* thread = own_thread();
    if (thread == NULL) return;
    thread->lock_site = call_before(return_address);
    thread->lock_start = sepia_now();
}

static void on_mutex_acquired(int kind) {
    struct Thread* thread = own_record;
    if (thread == NULL) return;
    note_lock(thread,
              kind == MUTEX_CRITICAL  ? SEPIA_OPENMP_CRITICAL
              : kind == MUTEX_ATOMIC  ? SEPIA_OPENMP_ATOMIC
              : kind == MUTEX_ORDERED ? SEPIA_OPENMP_ORDERED
                                      : SEPIA_OPENMP_LOCK,
              thread->lock_site, thread->lock_start);
    thread->lock_start = 0;
}

static int initialize_tool(LookUp look_up, int device, void** data) {
    (void)device, (void)data;
    int (*set_callback)(int, Callback) = (int (*)(int, Callback))look_up("ompt_set_callback");
    if (set_callback == NULL) return 0;
    set_callback(ON_PARALLEL_BEGIN, (Callback)on_parallel_begin);
    set_callback(ON_PARALLEL_END, (Callback)on_parallel_end);
    set_callback(ON_IMPLICIT_TASK, (Callback)on_implicit_task);
    set_callback(ON_SYNC_REGION_WAIT, (Callback)on_sync_region_wait);
    set_callback(ON_TASK_SCHEDULE, (Callback)on_task_schedule);
    set_callback(ON_MUTEX_ACQUIRE, (Callback)on_mutex_acquire);
    set_callback(ON_MUTEX_ACQUIRED, (Callback)on_mutex_acquired);
    return 1;
}

static void finalize_tool(void** data) {
    (void)data;
}

// The runtime goes on to look for these where it is offered no tool. The second is Archer.
static bool awaits_other_tool(void) {
    const char* libraries = getenv("OMP_TOOL_LIBRARIES");
    return (libraries != NULL && *libraries != '\0') || dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;
}

EXPORTED struct Tool* ompt_start_tool(unsigned version, const char* runtime) {
    static struct Tool own = {initialize_tool, finalize_tool};
    const int saved_errno = errno;
    NEXT(ompt_start_tool);
    struct Tool* other = next != NULL ? next(version, runtime) : NULL;
    const bool gives_way = other != NULL || awaits_other_tool();
    dlerror();
    errno = saved_errno;
    if (!sepia_join()) return other;
    if (gives_way) sepia_send(SEPIA_OPENMP_OTHER_TOOL, sepia_now(), NULL, 0);
    return gives_way ? other : &own;
}
