// What the files of the heap's shim share. It takes no lock and allocates nothing, so any of it may run in a
// signal handler, before main, or in a thread that is half gone.
#pragma once

#include <stdbool.h>

#include "arch/interposing.h"
#include "runtime/heap/messages.h"
#include "runtime/interpose/next.h"
#include "runtime/transport/channel.h"
#include "runtime/transport/system.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define UNLIKELY(condition) __builtin_expect(condition, 0)

#define FIND(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name)

#pragma GCC visibility push(hidden)

enum { PAGE = SEPIA_SMALLEST_PAGE };

enum Stage { NOT_STARTED, STARTING, RECORDING, STOPPED };

struct Mirror {
    bool is_held;
    uint64_t calls;
};

// The kernel clears this page in every forked child, even one that ran no handler of pthread_atfork.
struct Life {
    uint64_t birth;  // 0 until the ids are known.
    uint32_t pid;    // As the collector knows it; 0 where that cannot be found out.
    long own_pid;
    bool is_announced;
    uint32_t code_changes_sent;
    uint64_t mappings_sent_at;
    uint64_t mappings_cost;
    struct Mirror mirrors[SEPIA_HEAP_MIRRORS];
};

struct Program {
    enum Stage stage;
    bool is_sandboxed;  // It has set a seccomp filter, which any call of ours might offend.
    bool has_python;
    bool in_other_namespace;
    uint64_t sample_bytes;
    uint32_t stack_bytes;
    uint64_t first_thread;            // Its thread pointer.
    struct SepiaHeapRange allocator;  // The library that has malloc.
    struct SepiaHeapRange shim;
    struct SepiaHeapSettings* settings;
    struct Life* life;
    struct SepiaChannel channel;
};

struct Thread {
    uint64_t countdown;  // Bytes until the next sample. At 0, as at first, every call takes the slow path.
    const void* last_sampled;
    bool is_in_python_allocator;
    bool has_drawn;
    uint64_t random;
    uint64_t birth;  // Of the life for which `writer` was set up.
    uint64_t named_at;
    uint64_t readable_from;  // Up to its stack's top,
    uint32_t protections;    // as of so many calls that made memory unreadable.
    struct SepiaWriter writer;
};

extern struct Program program;
extern __thread struct Thread thread;

static inline bool holds(struct SepiaHeapRange range, const void* address) {
    return (uint64_t)address - range.start < range.bytes;
}

// process.c
bool is_recording(void);                // Joins the collection on the first call.
bool introduce_thread(void);            // Before each record. False where none can be sent.
bool send_name_if_stale(uint64_t now);  // False where it was not stale.
void send_notice(enum SepiaHeapKind kind, const char* path);  // Null for this program.

// records.c. Each waits for room, and counts the record as lost once the collector no longer runs.
void* reserve_record(struct SepiaDraft* draft, enum SepiaHeapKind kind, uint64_t now, uint32_t most_bytes);
bool send_bytes(enum SepiaHeapKind kind, uint64_t now, const void* payload, uint32_t bytes);
void send_record(enum SepiaHeapKind kind, const void* payload, uint32_t bytes);  // After any introduction.

// calls.c
void send_call(enum SepiaHeapKind kind, const void* start, uint64_t bytes);
void note_protection(void);

// code.c
struct SepiaHeapRange library_around(const void* address);
void note_new_library(void);
void note_generated_code(void);
bool send_mappings_if_stale(uint64_t now);  // False where they were not stale.

// malloc_family.c and mapped_memory.c
void find_mapping_calls(void);
bool find_allocator(void);  // False within the search itself.

// allocator_extras.c, python_pools.c, children.c and sandbox.c
bool find_allocator_extras(void);
void redirect_allocator_extras(uint64_t new_libraries);
void watch_python_pools(void);
void remember_own_path(void);
void find_libc_calls(void);
long own_call(long number, long a, long b, long c, long d, long e, long f);  // As syscall, but without libc.

// sampling.c
enum { BUCKETS = 1 << 16 };
extern uint8_t buckets[BUCKETS];  // Not 0 where a block with that hash may be a sampled one.
void watch_every_block(void);
void always_watch(const void* block);
bool is_sample_due(uint64_t bytes);  // Where the countdown has run out. Starts the next one.
void send_allocation(const void* block, uint64_t bytes);
bool send_release(enum SepiaHeapKind kind, const void* block);  // False unless it was sampled.
void undo_resize(const void* block);

#pragma GCC visibility pop

// The product adds bits 16 to 31 to bits 4 to 19. So neighbours share a cache line, and pages still spread.
static inline uint32_t bucket_of(const void* block) {
    return (uint32_t)(uint64_t)block * 0x1001U >> 16;
}

static inline bool may_be_sampled(const void* block) {
    return UNLIKELY(buckets[bucket_of(block)] != 0);
}

static inline bool runs_out(uint64_t bytes) {
    return UNLIKELY(counts_down(&thread.countdown, bytes));
}

// These two go around an allocator's call that may pass the request on to malloc, which then counts it.
static inline uint64_t begin_outer_call(void) {
    thread.last_sampled = NULL;
    return thread.countdown;
}

static inline void* end_outer_call(uint64_t countdown, void* block, uint64_t bytes) {
    if (thread.countdown == countdown && thread.last_sampled != block && runs_out(bytes) &&
        is_sample_due(bytes))
        send_allocation(block, bytes);
    return block;
}
