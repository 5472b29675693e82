#include "runtime/openmp/threads.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>

#include "runtime/guest/guest.h"
#include "runtime/transport/system.h"

const struct SepiaShimNames sepia_shim_names = {"SEPIA_OPENMP", "libsepia-openmp.so"};

__thread struct Thread* own_record;

static struct Thread* all_threads;
static pthread_key_t exit_key;
static bool has_exit_key;

static void end_thread(void* record) {
    struct Thread* thread = record;
    send_sums(&thread->tallies, sepia_now());
    own_record = NULL;
    __atomic_store_n(&thread->is_taken, false, __ATOMIC_RELEASE);
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

static struct Thread* take_record(void) {
    struct Thread* first = __atomic_load_n(&all_threads, __ATOMIC_ACQUIRE);
    for (struct Thread* thread = first; thread != NULL; thread = thread->next) {
        if (!__atomic_exchange_n(&thread->is_taken, true, __ATOMIC_ACQUIRE)) return thread;
    }
    const long mapped =
        SYSTEM(mmap, NULL, sizeof(struct Thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped < 0) return NULL;
    struct Thread* thread = (struct Thread*)mapped;
    thread->is_taken = true;
    do {
        thread->next = first;
    } while (
        !__atomic_compare_exchange_n(&all_threads, &first, thread, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    return thread;
}

struct Thread* add_own_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct Thread* thread = sepia_join() ? take_record() : NULL;
    if (thread == NULL) return NULL;
    thread->instance_count = thread->scope_count = thread->unkept_waits = thread->unkept_regions = 0;
    reset_tallies(&thread->tallies);
    const int saved_errno = errno;
    pthread_once(&once, make_exit_key);
    if (has_exit_key) pthread_setspecific(exit_key, thread);
    errno = saved_errno;
    return own_record = thread;
}

// A runtime's idle threads are still there when the process exits.
__attribute__((destructor)) static void send_all_sums(void) {
    for (struct Thread* thread = __atomic_load_n(&all_threads, __ATOMIC_ACQUIRE); thread != NULL;
         thread = thread->next)
        send_sums(&thread->tallies, sepia_now());
}
