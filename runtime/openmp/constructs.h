// Times regions, waits and the tasks that run inside waits, whichever runtime tells of them.
#pragma once

#include <stddef.h>

#include "runtime/openmp/threads.h"

#pragma GCC visibility push(hidden)

// Null where it is in nothing, or too deep.
static inline struct Scope* innermost_scope(struct Thread* thread) {
    return thread->scope_count == 0 || thread->unkept_waits != 0 ? NULL
                                                                 : &thread->scopes[thread->scope_count - 1];
}

// Null where regions are nested too deeply.
struct Instance* begin_region(struct Thread* thread, uint64_t site);
void end_region(struct Thread* thread, struct Instance* instance);

// Of each thread of the team. After its work it waits at the region's end, and may run tasks there.
void begin_work(struct Thread* thread, struct Instance* instance, uint32_t team);
void end_work(struct Thread* thread, const struct Instance* instance);

// At a barrier, or for tasks.
void begin_wait(struct Thread* thread, enum SepiaOpenMpKind kind, uint64_t site);
void end_wait(struct Thread* thread);
void cancel_wait(struct Thread* thread);  // It turned out to be none.

// Of a thread that waits in `scope`.
void begin_task(struct Scope* scope);
void end_task(struct Thread* thread, struct Scope* scope);

// It has the lock now, and asked at `start`; or 0 where it was free.
void note_lock(struct Thread* thread, enum SepiaOpenMpKind kind, uint64_t site, uint64_t start);

#pragma GCC visibility pop
