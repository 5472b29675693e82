// Writes items to the calling thread's lane.
#pragma once

#include <stddef.h>

#include "arch/time_stamp.h"
#include "runtime/guest/guest.h"
#include "runtime/mpi/messages.h"

#pragma GCC visibility push(hidden)

struct Tracing {
    bool is_on;
    bool has_time_stamps;
    uint32_t forks;  // As of MPI_Init: a forked child is no rank.
    uint64_t first_tick;
};
extern struct Tracing tracing;

// All zero until the first item. Where there is no lane to write to, it writes to `nowhere`.
struct LaneWriter {
    uint64_t* words;
    uint64_t mask;
    uint64_t head;
    uint64_t checked_until;  // Up to here there is room.
    uint64_t* published;
    struct SepiaMpiLane* lane;
    uint64_t nowhere;
    void* scratch;
    size_t scratch_bytes;
};
extern __thread struct LaneWriter writer;

static inline bool is_tracing(void) {
    return __atomic_load_n(&tracing.is_on, __ATOMIC_ACQUIRE) && tracing.forks == sepia_guest.forks &&
           sepia_is_recording();
}

static inline uint64_t ticks(void) {
    return (tracing.has_time_stamps ? sepia_time_stamp() : sepia_now()) - tracing.first_tick;
}

// Once, before any thread writes.
void prepare_lanes(void);

// Takes a lane at a thread's first item, and waits for the collector where that is full.
void find_room(unsigned words);

static inline void make_room(unsigned words) {
    if (__builtin_expect(writer.head + words > writer.checked_until, 0)) find_room(words);
}

// The collector's CPU has read it since it was last written.
static inline void fetch_room_ahead(void) {
    __builtin_prefetch(writer.words + ((writer.head + 64) & writer.mask), 1);
}

static inline uint64_t item(enum SepiaMpiItem kind, uint64_t value) {
    return value << SEPIA_MPI_KIND_BITS | kind;
}

static inline void put_words(const uint64_t* words, unsigned count) {
    make_room(count);
    uint64_t* const ring = writer.words;
    const uint64_t mask = writer.mask;
    const uint64_t head = writer.head;
#pragma GCC unroll 4
    for (unsigned index = 0; index < count; ++index) ring[(head + index) & mask] = words[index];
    writer.head = head + count;
}

// PUT(kind, value, further words...)
#define PUT(kind, value, ...)                                         \
    do {                                                              \
        const uint64_t words_[] = {item(kind, value), ##__VA_ARGS__}; \
        put_words(words_, sizeof words_ / sizeof *words_);            \
    } while (0)

static inline void publish(void) {
    __atomic_store_n(writer.published, writer.head, __ATOMIC_RELEASE);
}

void* grow_scratch(size_t bytes);

// The thread's own memory, until its next call. Null where there is none.
static inline void* scratch_of(size_t bytes) {
    return bytes <= writer.scratch_bytes ? writer.scratch : grow_scratch(bytes);
}

#pragma GCC visibility pop
