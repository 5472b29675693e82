#include "runtime/openmp/constructs.h"

#include "runtime/guest/guest.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)

static void raise_to(uint64_t* latest, uint64_t time) {
    uint64_t seen = LOAD(*latest);
    while (seen < time &&
           !__atomic_compare_exchange_n(latest, &seen, time, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static uint64_t excess(uint64_t amount, uint64_t over) {
    return amount > over ? amount - over : 0;
}

static uint16_t narrow_team(uint32_t team) {
    return team < UINT16_MAX ? (uint16_t)team : UINT16_MAX;
}

// Nothing tells a worker of libgomp that its region has ended.
static void leave_ended_region(struct Thread* thread) {
    const struct Scope* scope = innermost_scope(thread);
    if (scope != NULL && scope->state == DONE && scope->task_start == 0) --thread->scope_count;
}

struct Instance* begin_region(struct Thread* thread, uint64_t site) {
    if (thread->instance_count == MOST_NESTED_REGIONS || thread->scope_count == MOST_SCOPES) return NULL;
    struct Instance* instance = &thread->instances[thread->instance_count++];
    const uint64_t now = sepia_now();
    instance->site = site;
    instance->start = instance->last_done = now;
    instance->busy = 0;
    instance->team = 1;
    instance->runtime = NULL;
    instance->scopes_below = thread->scope_count;
    instance->is_nested = thread->scope_count != 0;
    instance->is_announced = !instance->is_nested && announce_region(&thread->tallies, site, now);
    return instance;
}

void end_region(struct Thread* thread, struct Instance* instance) {
    // A runtime that has gone through a fork may hand back anything.
    if (instance < thread->instances || instance >= thread->instances + thread->instance_count) return;
    thread->instance_count = (uint32_t)(instance - thread->instances);
    thread->scope_count = instance->scopes_below;
    const uint64_t now = sepia_now();
    const uint32_t team = LOAD(instance->team);
    struct SepiaOpenMpTally tally = {
        .site = instance->site,
        .region = instance->site,
        .start = instance->start,
        .end = now,
        .count = 1,
        .time = now - instance->start,
        .team_time = (now - instance->start) * team,
        .gain = excess(LOAD(instance->last_done) - instance->start, LOAD(instance->busy) / team),
        .team = narrow_team(team),
        .kind = instance->is_nested ? SEPIA_OPENMP_NESTED_REGION : SEPIA_OPENMP_REGION};
    add_tally(&thread->tallies, &tally, instance->is_announced);
}

void begin_work(struct Thread* thread, struct Instance* instance, uint32_t team) {
    leave_ended_region(thread);
    if (thread->scope_count == MOST_SCOPES || team == 0) return;
    if (instance >= thread->instances && instance < thread->instances + MOST_NESTED_REGIONS)
        __atomic_store_n(&instance->team, team, __ATOMIC_RELAXED);
    struct Scope* scope = &thread->scopes[thread->scope_count++];
    scope->state = WORKING;
    scope->instance = instance;
    scope->region = instance->site;
    scope->team = team;
    scope->barriers = 0;
    scope->task_start = 0;
    scope->waited_before = thread->waited;
    scope->start = sepia_now();
}

static void add_work(struct Thread* thread, const struct Scope* scope, uint64_t start, uint64_t now,
                     uint64_t count) {
    struct SepiaOpenMpTally tally = {.site = scope->region,
                                     .region = scope->region,
                                     .start = start,
                                     .end = now,
                                     .count = count,
                                     .time = excess(now - start, thread->waited - scope->waited_before),
                                     .team = narrow_team(scope->team),
                                     .kind = SEPIA_OPENMP_WORK};
    add_tally(&thread->tallies, &tally, false);
}

void end_work(struct Thread* thread, const struct Instance* instance) {
    struct Scope* scope = innermost_scope(thread);
    if (scope == NULL || scope->state != WORKING || scope->instance != instance) return;
    const uint64_t now = sepia_now();
    __atomic_add_fetch(&scope->instance->busy, now - instance->start, __ATOMIC_RELAXED);
    raise_to(&scope->instance->last_done, now);
    scope->state = DONE;
    add_work(thread, scope, scope->start, now, 1);
    scope->waited_before = thread->waited;
}

static uint64_t* arrival_of(const struct Scope* wait) {
    return wait->kind == SEPIA_OPENMP_BARRIER && wait->instance != NULL
               ? &wait->instance->arrivals[wait->barriers % 2]
               : NULL;
}

void begin_wait(struct Thread* thread, enum SepiaOpenMpKind kind, uint64_t site) {
    if (thread->scope_count == MOST_SCOPES) {
        ++thread->unkept_waits;
        return;
    }
    const struct Scope* outer = innermost_scope(thread);
    struct Scope* scope = &thread->scopes[thread->scope_count++];
    scope->state = WAITING;
    scope->kind = kind;
    scope->instance = outer != NULL && outer->state == WORKING ? outer->instance : NULL;
    scope->region = outer != NULL ? outer->region : 0;
    scope->team = outer != NULL ? outer->team : 1;
    scope->barriers = outer != NULL ? outer->barriers : 0;
    scope->site = site;
    scope->task_start = scope->in_tasks = 0;
    scope->start = sepia_now();
    if (arrival_of(scope) != NULL) raise_to(arrival_of(scope), scope->start);
}

// Null where the wait was not kept.
static struct Scope* leave_wait(struct Thread* thread) {
    struct Scope* scope = innermost_scope(thread);
    if (thread->unkept_waits != 0) --thread->unkept_waits;
    if (scope == NULL || scope->state != WAITING) return NULL;
    --thread->scope_count;
    return scope;
}

void cancel_wait(struct Thread* thread) {
    leave_wait(thread);
}

void end_wait(struct Thread* thread) {
    const struct Scope* scope = leave_wait(thread);
    if (scope == NULL) return;
    const uint64_t now = sepia_now();
    struct SepiaOpenMpTally tally = {.site = scope->site,
                                     .region = scope->region,
                                     .start = scope->start,
                                     .end = now,
                                     .count = 1,
                                     .time = excess(now - scope->start, scope->in_tasks),
                                     .team = narrow_team(scope->team),
                                     .kind = scope->kind};
    if (arrival_of(scope) != NULL) {
        const uint64_t early = excess(LOAD(*arrival_of(scope)), scope->start + scope->in_tasks);
        tally.gain = (early < tally.time ? early : tally.time) / scope->team;
        ++innermost_scope(thread)->barriers;
    }
    thread->waited += tally.time;
    add_tally(&thread->tallies, &tally, false);
}

void begin_task(struct Scope* scope) {
    scope->task_start = sepia_now();
}

void end_task(struct Thread* thread, struct Scope* scope) {
    const uint64_t start = scope->task_start;
    const uint64_t now = sepia_now();
    scope->task_start = 0;
    if (scope->state == WAITING) {
        scope->in_tasks += now - start;
        if (arrival_of(scope) != NULL) raise_to(arrival_of(scope), now);
        return;
    }
    __atomic_add_fetch(&scope->instance->busy, now - start, __ATOMIC_RELAXED);
    raise_to(&scope->instance->last_done, now);
    add_work(thread, scope, start, now, 0);
    scope->waited_before = thread->waited;
}

void note_lock(struct Thread* thread, enum SepiaOpenMpKind kind, uint64_t site, uint64_t start) {
    const struct Scope* scope = innermost_scope(thread);
    struct SepiaOpenMpTally tally = {.site = site,
                                     .region = scope != NULL ? scope->region : 0,
                                     .count = 1,
                                     .team = scope != NULL ? narrow_team(scope->team) : 1,
                                     .kind = kind};
    if (start == 0) return count_tally(&thread->tallies, &tally);
    tally.start = start;
    tally.end = sepia_now();
    tally.time = tally.end - start;
    thread->waited += tally.time;
    add_tally(&thread->tallies, &tally, false);
}
