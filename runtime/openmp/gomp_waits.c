// Follows libgomp's barriers and locks.
#include "runtime/guest/guest.h"
#include "runtime/interpose/next.h"
#include "runtime/openmp/constructs.h"
#include "runtime/openmp/gomp_runtimes.h"

typedef void* (*AnyCall)(void* argument);

__attribute__((noinline)) static void* time_wait(AnyCall next, void* argument, enum Call call,
                                                 enum SepiaOpenMpKind kind, const char* caller) {
    struct Thread* thread = own_record;
    begin_wait(thread, kind, (uint64_t)caller - 1);
    void* outcome = next(argument);
    // The thread that is to run the block passes, and waits in GOMP_single_copy_end.
    (call == CALL_GOMP_single_copy_start && outcome == NULL ? cancel_wait : end_wait)(thread);
    return outcome;
}

// The jumps let LLVM's runtime see its true caller.
#define WRAP_WAIT(name, version, kind)                                      \
    STAND_IN(name, version);                                                \
    EXPORTED void* wrap_##name(void* argument) {                            \
        const char* caller = __builtin_return_address(0);                   \
        const struct Runtime* runtime = runtime_of(caller);                 \
        const AnyCall next = runtime->calls[CALL_##name];                   \
        if (runtime->has_ompt || own_record == NULL) return next(argument); \
        return time_wait(next, argument, CALL_##name, kind, caller);        \
    }
WAIT_CALLS(WRAP_WAIT)

__attribute__((noinline)) static void* time_lock(AnyCall next, void* lock, int (*test)(void*),
                                                 enum SepiaOpenMpKind kind, const char* caller) {
    const bool was_free = test != NULL && test(lock) != 0;
    const uint64_t start = was_free ? 0 : sepia_now();
    if (!was_free) next(lock);
    note_lock(own_record, kind, (uint64_t)caller - 1, start);
    return NULL;
}

static void* call_or_null(const struct Runtime* runtime, enum Call call) {
    return call < CALLS ? runtime->calls[call] : NULL;
}

#define WRAP_LOCK(name, version, kind, test)                                     \
    STAND_IN(name, version);                                                     \
    EXPORTED void* wrap_##name(void* lock) {                                     \
        const char* caller = __builtin_return_address(0);                        \
        const struct Runtime* runtime = runtime_of(caller);                      \
        const AnyCall next = runtime->calls[CALL_##name];                        \
        if (runtime->has_ompt || own_thread() == NULL) return next(lock);        \
        return time_lock(next, lock, call_or_null(runtime, test), kind, caller); \
    }
LOCK_CALLS(WRAP_LOCK)
