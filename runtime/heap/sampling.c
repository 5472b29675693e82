// Chooses the blocks to report, as a Poisson process over the bytes that a thread asks for, and remembers
// them until they are freed.
#include <sys/mman.h>

#include "runtime/heap/shim.h"

// A bucket has a bit for each way that holds one of its blocks. Once all were taken, every free is reported.
enum { WAYS = 7, OVERFLOWED = 1 << WAYS, FRACTION_BITS = 24 };

uint8_t buckets[BUCKETS];
static const void** ways[WAYS];  // Each is mapped when it is first needed, as mlockall counts every page.

// SplitMix64
static uint64_t next_random(void) {
    uint64_t mixed = thread.random += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

// -ln(u) times the mean, rounded up. In integers, since the program's floating-point flags are its own.
static uint64_t draw_distance(void) {
    if (program.sample_bytes == 1) return 0;
    const uint64_t random = next_random() | 1;
    const int zeros = __builtin_clzll(random);
    uint64_t mantissa = random << zeros >> 32;  // 2^31 stands for 1.
    uint64_t fraction = 0;                      // Its logarithm to the base 2: each squaring gives a bit.
    for (int bit = 0; bit < FRACTION_BITS; ++bit) {
        mantissa = mantissa * mantissa >> 31;
        const uint64_t carry = mantissa >> 32;
        fraction = fraction << 1 | carry;
        mantissa >>= carry;
    }
    const uint64_t ln_2 = 2977044472;  // Times 2^32.
    const uint64_t natural = ((((uint64_t)zeros + 1) << FRACTION_BITS) - fraction) * ln_2 >> 32;
    return (natural * program.sample_bytes >> FRACTION_BITS) + 1;
}

bool is_sample_due(uint64_t bytes) {
    thread.countdown = 0;
    if (!is_recording()) {
        if (LOAD(program.stage) == STOPPED) thread.countdown = UINT64_MAX;
        return false;
    }
    // A thread's first call has come here with no countdown at all.
    if (!thread.has_drawn) {
        thread.has_drawn = true;
        thread.random ^= read_clock(CLOCK_MONOTONIC) << 20 ^ own_thread_pointer();
        const uint64_t distance = draw_distance();
        if (distance > bytes) {
            thread.countdown = distance - bytes;
            return false;
        }
    }
    thread.countdown = draw_distance();
    return true;
}

static const void** way_at(int index) {
    const void** way = LOAD(ways[index]);
    if (way != NULL) return way;
    const uint64_t bytes = BUCKETS * sizeof(void*);
    const long fresh = SYSTEM(mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh < 0) return NULL;
    if (__atomic_compare_exchange_n(&ways[index], &way, (const void**)fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return (const void**)fresh;
    SYSTEM(munmap, fresh, bytes);
    return way;
}

void always_watch(const void* block) {
    __atomic_fetch_or(&buckets[bucket_of(block)], OVERFLOWED, __ATOMIC_ACQ_REL);
}

void watch_every_block(void) {
    for (uint32_t bucket = 0; bucket < BUCKETS; ++bucket) buckets[bucket] = OVERFLOWED;
}

static void remember(const void* block) {
    const uint32_t bucket = bucket_of(block);
    for (int index = 0; index < WAYS && (LOAD(buckets[bucket]) & OVERFLOWED) == 0; ++index) {
        const void** way = way_at(index);
        if (way == NULL) break;
        const uint8_t bit = (uint8_t)(1 << index);
        if ((__atomic_fetch_or(&buckets[bucket], bit, __ATOMIC_ACQ_REL) & bit) != 0) continue;
        STORE(way[bucket], block);
        return;
    }
    if ((LOAD(buckets[bucket]) & OVERFLOWED) == 0) always_watch(block);
}

static bool forget(const void* block) {
    const uint32_t bucket = bucket_of(block);
    const uint8_t taken = LOAD(buckets[bucket]);
    for (int index = 0; index < WAYS; ++index) {
        if ((taken >> index & 1) == 0 || LOAD(ways[index][bucket]) != block) continue;
        STORE(ways[index][bucket], NULL);
        __atomic_fetch_and(&buckets[bucket], (uint8_t) ~(1 << index), __ATOMIC_ACQ_REL);
        return true;
    }
    return (taken & OVERFLOWED) != 0;
}

void send_allocation(const void* block, uint64_t bytes) {
    thread.last_sampled = block;
    if (block == NULL || LOAD(program.settings->is_paused)) return;
    remember(block);
    send_call(SEPIA_HEAP_ALLOCATE, block, bytes);
}

bool send_release(enum SepiaHeapKind kind, const void* block) {
    if (block == NULL || LOAD(program.stage) != RECORDING || !forget(block)) return false;
    send_record(kind, &block, sizeof block);
    return true;
}

void undo_resize(const void* block) {
    remember(block);
    send_record(SEPIA_HEAP_NOT_RESIZED, &block, sizeof block);
}
