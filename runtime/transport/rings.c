// Writes records. A thread stays with its ring until that is full, or it finds another writer there.
#include <errno.h>
#include <stddef.h>

#include "runtime/transport/segment.h"
#include "runtime/transport/system.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

enum { RESIDENT_OF_PARENT = -1 };

enum Outcome { RESERVED, HELD_BY_ANOTHER, NO_ROOM };

// Where a thread looks for a ring, best first.
enum Choice { VACANT, NEW_WITHIN_SHARE, SHARED, NEW_BEYOND_SHARE, CHOICES };

struct Need {
    uint64_t stride;
    uint64_t room;  // How much of a ring may be in use afterwards.
};

static inline enum Outcome reserve_in(struct SepiaChannel* channel, uint32_t index, struct Need need,
                                      struct SepiaDraft* draft) {
    struct SepiaRing* ring = sepia_ring(channel->header, index);
    uint32_t nobody = 0;
    if (!__atomic_compare_exchange_n(&ring->writer, &nobody, draft->holder, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED)) {
        return HELD_BY_ANOTHER;
    }
    const uint64_t size = channel->shape.ring_bytes;
    const uint64_t head = sepia_record_stride(LOAD(ring->head));
    const uint64_t offset = head & (size - 1);
    const uint64_t skipped = need.stride > size - offset ? size - offset : 0;
    const uint64_t used = head - LOAD(ring->tail);
    if (used > size || used + skipped + need.stride > need.room ||
        (LOAD(channel->mapped[index]) == NULL && !sepia_map_ring(channel, index))) {
        STORE(ring->writer, 0);
        return NO_ROOM;
    }
    char* bytes = channel->mapped[index];
    if (skipped != 0) *(uint32_t*)(bytes + offset) = 0;
    draft->record = (struct SepiaRecord*)(skipped != 0 ? bytes : bytes + offset);
    draft->position = head + skipped;
    draft->ring = index;
    return RESERVED;
}

// Only a thread's first record is worth the system calls that find the rings of ended threads.
static bool is_vacant(const struct SepiaChannel* channel, uint32_t index, long own_pid) {
    const int32_t resident = LOAD(channel->residents[index]);
    return resident == 0 || (own_pid != 0 && resident > 0 && SYSTEM(tgkill, own_pid, resident, 0) == -ESRCH);
}

static enum Outcome reserve_among(struct SepiaChannel* channel, enum Choice choice, long own_pid,
                                  struct Need need, struct SepiaDraft* draft) {
    const bool wants_new = choice == NEW_WITHIN_SHARE || choice == NEW_BEYOND_SHARE;
    if (choice == NEW_WITHIN_SHARE && LOAD(channel->mapped_count) >= channel->shape.rings_per_process)
        return NO_ROOM;
    const uint32_t count = channel->shape.ring_count;
    const uint32_t first =
        choice == VACANT ? 0 : __atomic_fetch_add(&channel->header->next_ring, 1, __ATOMIC_RELAXED) % count;
    enum Outcome outcome = NO_ROOM;
    for (uint32_t step = 0; step < count; ++step) {
        const uint32_t index = first + step < count ? first + step : first + step - count;
        if ((LOAD(channel->mapped[index]) == NULL) != wants_new) continue;
        if (choice == VACANT && !is_vacant(channel, index, own_pid)) continue;
        const enum Outcome here = reserve_in(channel, index, need, draft);
        if (here == RESERVED) return here;
        if (here == HELD_BY_ANOTHER) outcome = here;
    }
    return outcome;
}

__attribute__((noinline)) static bool move_to_another_ring(struct SepiaChannel* channel,
                                                           struct SepiaWriter* writer, struct Need need,
                                                           struct SepiaDraft* draft) {
    const uint32_t readings = LOAD(channel->header->readings);
    const long own_pid = writer->has_ring ? 0 : SYSTEM(getpid, 0);
    bool may_have_room = false;
    for (enum Choice choice = VACANT; choice < CHOICES; ++choice) {
        const enum Outcome outcome = reserve_among(channel, choice, own_pid, need, draft);
        may_have_room |= outcome == HELD_BY_ANOTHER;
        if (outcome != RESERVED) continue;
        const int32_t own_tid = (int32_t)SYSTEM(gettid, 0);
        if (writer->has_ring && LOAD(channel->residents[writer->ring]) == own_tid)
            STORE(channel->residents[writer->ring], 0);
        STORE(channel->residents[draft->ring], own_tid);
        writer->ring = draft->ring;
        writer->has_ring = true;
        return true;
    }
    writer->found_all_full = !may_have_room && need.stride <= need.room / 2;
    writer->readings = readings;
    return false;
}

// So that a loss costs no more than a record, a thread that found no room looks again only after a reading.
static inline bool is_hopeless(const struct SepiaChannel* channel, struct SepiaWriter* writer) {
    if (writer->found_all_full && writer->readings != LOAD(channel->header->readings))
        writer->found_all_full = false;
    return writer->found_all_full;
}

bool sepia_reserve(struct SepiaChannel* channel, struct SepiaWriter* writer, struct SepiaDraft* draft,
                   uint32_t kind, uint64_t time, uint32_t payload_bytes, enum SepiaUrgency urgency) {
    if (LOAD(channel->header->has_ended)) return false;
    const struct Need need = {
        sepia_record_stride(sizeof(struct SepiaRecord) + payload_bytes),
        channel->shape.ring_bytes - (urgency == SEPIA_URGENT ? 0 : channel->shape.urgent_bytes)};
    draft->holder = writer->pid != 0 ? writer->tid : SEPIA_UNKNOWN_WRITER;
    const bool has_room = (urgency == SEPIA_URGENT || !is_hopeless(channel, writer)) &&
                          ((writer->has_ring && reserve_in(channel, writer->ring, need, draft) == RESERVED) ||
                           move_to_another_ring(channel, writer, need, draft));
    if (!has_room) {
        __atomic_add_fetch(&channel->header->lost, 1, __ATOMIC_RELAXED);
        return false;
    }
    writer->last_time = time > writer->last_time ? time : writer->last_time + 1;
    *draft->record = (struct SepiaRecord){0, kind, writer->pid, writer->tid, writer->last_time};
    return true;
}

void sepia_commit(struct SepiaChannel* channel, const struct SepiaDraft* draft, uint32_t payload_bytes) {
    struct SepiaRing* ring = sepia_ring(channel->header, draft->ring);
    if (LOAD(ring->writer) != draft->holder) {
        // The collector took this thread for dead.
        __atomic_add_fetch(&channel->header->lost, 1, __ATOMIC_RELAXED);
        return;
    }
    const uint32_t bytes = sizeof(struct SepiaRecord) + payload_bytes;
    const uint64_t head = draft->position + sepia_record_stride(bytes);
    const uint64_t half_full = LOAD(ring->tail) + channel->shape.ring_bytes / 2;
    const bool passes_half = LOAD(ring->head) < half_full && head >= half_full;
    draft->record->bytes = bytes;
    STORE(ring->head, head);
    STORE(ring->writer, 0);
    if (passes_half) sepia_ring_doorbell(channel);
}

void sepia_leave_rings_to_parent(struct SepiaChannel* channel) {
    for (uint32_t index = 0; index < channel->shape.ring_count; ++index) {
        if (channel->mapped[index] != NULL) channel->residents[index] = RESIDENT_OF_PARENT;
    }
}
