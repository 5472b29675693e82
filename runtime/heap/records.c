// Finds room for records. A lost free would look like a leak, so a thread waits as long as the collector
// runs.
#include <linux/futex.h>

#include "runtime/heap/shim.h"

enum { YIELDS = 4, PAUSES_FOR_SUSPENDED = 300, PAUSES_FOR_GONE = 50, PAUSE_NANOSECONDS = 10000000 };

struct Patience {
    uint32_t tries;
    uint32_t heartbeat;
    uint32_t silent_pauses;
};

// In another network namespace the doorbell cannot be reached, so it alone does not prove the collector dead.
static bool wait_for_room(struct Patience* patience) {
    struct SepiaHeapSettings* settings = program.settings;
    const uint32_t heartbeat = LOAD(settings->heartbeat);
    if (heartbeat == LOAD(settings->heartbeat_given_up_at)) return false;
    // Every ring may just be in the hands of another thread.
    if (patience->tries++ < YIELDS) return SYSTEM(sched_yield, 0), true;

    if (heartbeat != patience->heartbeat) patience->silent_pauses = 0;
    patience->heartbeat = heartbeat;
    uint32_t* acknowledgements = &program.channel.header->acknowledgements;
    const uint32_t seen = LOAD(*acknowledgements);
    const bool is_answered = sepia_ring_doorbell(&program.channel);
    if (patience->silent_pauses >= (is_answered ? PAUSES_FOR_SUSPENDED : PAUSES_FOR_GONE)) {
        is_answered ? STORE(settings->heartbeat_given_up_at, heartbeat) : STORE(program.stage, STOPPED);
        return false;
    }
    const uint64_t start = read_clock(CLOCK_MONOTONIC);
    const struct timespec pause = {.tv_nsec = PAUSE_NANOSECONDS};
    // Signals may cut it short, and must not use up the patience.
    while (LOAD(*acknowledgements) == seen && read_clock(CLOCK_MONOTONIC) - start < PAUSE_NANOSECONDS)
        SYSTEM(futex, acknowledgements, FUTEX_WAIT, seen, &pause);
    ++patience->silent_pauses;
    return true;
}

void* reserve_record(struct SepiaDraft* draft, enum SepiaHeapKind kind, uint64_t now, uint32_t most_bytes) {
    struct Patience patience = {0, 0, 0};
    while (LOAD(program.settings->must_wait) ||
           !sepia_reserve(&program.channel, &thread.writer, draft, kind, now, most_bytes, SEPIA_ORDINARY)) {
        if (LOAD(program.channel.header->has_ended)) {
            STORE(program.stage, STOPPED);
            return NULL;
        }
        if (!wait_for_room(&patience)) {
            __atomic_add_fetch(&program.settings->lost, 1, __ATOMIC_RELAXED);
            return NULL;
        }
        now = read_clock(CLOCK_MONOTONIC);
    }
    return draft->record + 1;
}

bool send_bytes(enum SepiaHeapKind kind, uint64_t now, const void* payload, uint32_t bytes) {
    struct SepiaDraft draft;
    void* room = reserve_record(&draft, kind, now, bytes);
    if (room == NULL) return false;
    copy_bytes(room, payload, bytes);
    sepia_commit(&program.channel, &draft, bytes);
    return true;
}

void send_record(enum SepiaHeapKind kind, const void* payload, uint32_t bytes) {
    if (introduce_thread()) send_bytes(kind, read_clock(CLOCK_MONOTONIC), payload, bytes);
}
