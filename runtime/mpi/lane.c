// Takes a lane for a thread, waits while it is full, and gives it back when the thread ends.
#include "runtime/mpi/lane.h"

#include <pthread.h>
#include <sys/mman.h>

#include "runtime/mpi/polls.h"
#include "runtime/transport/system.h"

enum {
    WORDS_BETWEEN_CHECKS = SEPIA_MPI_LANE_WORDS / 8,
    NAP_NANOSECONDS = 100000,
    // Counted and not timed, since a job that is suspended stops together with its collectors.
    MOST_NAPS = SEPIA_MPI_PATIENCE_SECONDS * (NANOSECONDS_PER_SECOND / NAP_NANOSECONDS),
    LEAST_SCRATCH = 1 << 16,
    PAGE = 4096,
};

struct Tracing tracing;
__thread struct LaneWriter writer;

static pthread_key_t ending_key;
static bool has_ending_key;

static void write_nowhere(void) {
    writer.words = writer.published = &writer.nowhere;
    writer.mask = 0;
    writer.checked_until = UINT64_MAX;
    writer.lane = NULL;
}

static void end_thread(void* unused) {
    (void)unused;
    if (!is_tracing()) return;
    end_idle_run();
    if (writer.lane != NULL) __atomic_store_n(&writer.lane->is_taken, 0, __ATOMIC_RELEASE);
    if (writer.scratch != NULL) SYSTEM(munmap, writer.scratch, writer.scratch_bytes);
    writer = (struct LaneWriter){0};
}

void prepare_lanes(void) {
    const struct SepiaMpiSettings* settings = sepia_own_settings();
    tracing.has_time_stamps = settings->has_time_stamps != 0;
    tracing.first_tick = settings->first_tick;
    tracing.forks = sepia_guest.forks;
    has_ending_key = pthread_key_create(&ending_key, end_thread) == 0;
    // Or a core dump, or mlockall, would fill all the lanes that nobody uses.
    const uintptr_t start = ((uintptr_t)settings->words + PAGE - 1) / PAGE * PAGE;
    SYSTEM(madvise, start, sizeof settings->words - PAGE, MADV_DONTDUMP);
    SYSTEM(mprotect, start, sizeof settings->words - PAGE, PROT_NONE);
}

static bool take_lane(void) {
    struct SepiaMpiSettings* settings = sepia_own_settings();
    for (uint32_t index = 0; index < SEPIA_MPI_LANES; ++index) {
        struct SepiaMpiLane* lane = &settings->lanes[index];
        if (__atomic_exchange_n(&lane->is_taken, 1, __ATOMIC_ACQUIRE) != 0) continue;
        const uintptr_t start = (uintptr_t)settings->words[index];
        if (SYSTEM(mprotect, start - start % PAGE, start % PAGE + sizeof *settings->words,
                   PROT_READ | PROT_WRITE) != 0)
            break;
        uint32_t used = __atomic_load_n(&settings->lanes_used, __ATOMIC_RELAXED);
        while (used <= index && !__atomic_compare_exchange_n(&settings->lanes_used, &used, index + 1, false,
                                                             __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
        }
        writer.lane = lane;
        writer.words = settings->words[index];
        writer.mask = SEPIA_MPI_LANE_WORDS - 1;
        writer.published = &lane->head;
        writer.head = lane->head;
        if (has_ending_key) pthread_setspecific(ending_key, lane);
        return true;
    }
    sepia_send(SEPIA_MPI_NO_LANE, sepia_now(), NULL, 0);
    return false;
}

static uint64_t free_words(void) {
    return __atomic_load_n(&writer.lane->tail, __ATOMIC_ACQUIRE) + SEPIA_MPI_LANE_WORDS - writer.head;
}

static bool has_collection_ended(void) {
    return __atomic_load_n(&sepia_guest.channel.header->has_ended, __ATOMIC_RELAXED) != 0;
}

// One call that is left out would spoil the matching of all later messages, so the thread waits instead.
static bool wait_for_room(unsigned words) {
    publish();
    const uint64_t start = sepia_now();
    for (unsigned nap = 0; free_words() < words; ++nap) {
        if (has_collection_ended() || !is_tracing()) return false;
        // Timer slack makes each nap longer than it asks for.
        if (nap > MOST_NAPS / 4 && sepia_now() - start > SEPIA_MPI_PATIENCE_SECONDS * 1000000000ULL) {
            sepia_send(SEPIA_MPI_GAVE_UP, sepia_now(), NULL, 0);
            return false;
        }
        if (nap % 16 == 0) sepia_ring_doorbell(&sepia_guest.channel);
        SYSTEM(nanosleep, (&(struct timespec){0, NAP_NANOSECONDS}), 0);
    }
    const uint64_t now = sepia_now();
    sepia_send(SEPIA_MPI_WAITED, now, &(uint64_t){now - start}, sizeof(uint64_t));
    return true;
}

void find_room(unsigned words) {
    const bool is_first = writer.lane == NULL;
    const struct SepiaWriter* own = sepia_own_writer();
    if (own == NULL || (is_first && !take_lane())) return write_nowhere();
    words += is_first ? 2 : 0;
    if (has_collection_ended() || (free_words() < words && !wait_for_room(words))) {
        __atomic_store_n(&tracing.is_on, false, __ATOMIC_RELAXED);
        return write_nowhere();
    }
    const uint64_t room = free_words();
    if (room < SEPIA_MPI_LANE_WORDS * 5 / 8) sepia_ring_doorbell(&sepia_guest.channel);
    writer.checked_until = writer.head + (room < WORDS_BETWEEN_CHECKS ? room : WORDS_BETWEEN_CHECKS);
    if (is_first) PUT(SEPIA_MPI_THREAD, 0, own->pid | (uint64_t)own->tid << 32);
}

// The old one stays: a call that a user-level thread was switched out of may still write to it.
void* grow_scratch(size_t bytes) {
    const size_t size = 2 * bytes > LEAST_SCRATCH ? 2 * bytes : LEAST_SCRATCH;
    const long memory = SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory < 0) return NULL;
    writer.scratch_bytes = size;
    return writer.scratch = (void*)memory;
}
