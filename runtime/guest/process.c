// Joins the collection, and gives each thread its writer.
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/guest/guest.h"
#include "runtime/interpose/next.h"
#include "runtime/interpose/next_program.h"
#include "runtime/python/in_target.h"
#include "runtime/transport/system.h"

// What pthread_atfork calls. musl lacks it, and its loader would end the program.
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void* library)
    __attribute__((weak, visibility("default")));

enum Stage { NOT_JOINED, JOINING, SETTLED };

struct SepiaGuest sepia_guest;

static enum Stage stage;
static char address[48];  // The program may clear its environment before it has anything to tell.
static __typeof__(clock_gettime)* libc_clock = clock_gettime;
static __thread struct SepiaWriter writer;

static bool find_own_pid(void) {
    const enum SepiaPidNamespace pid_namespace = sepia_pid_namespace(&sepia_guest.channel);
    // Without /proc, as after a chroot, it is taken to be where its parent was.
    if (pid_namespace != SEPIA_UNKNOWN_NAMESPACE)
        sepia_guest.in_other_namespace = pid_namespace == SEPIA_OTHER_NAMESPACE;
    sepia_guest.pid = sepia_guest.in_other_namespace ? sepia_id_in_proc(&sepia_guest.channel, "/proc/self")
                                                     : (uint32_t)SYSTEM(getpid, 0);
    if (sepia_guest.pid == 0)
        __atomic_add_fetch(&sepia_guest.settings->nameless_processes, 1, __ATOMIC_RELAXED);
    return sepia_guest.pid != 0;
}

static void restart_in_child(void) {
    ++sepia_guest.forks;
    writer = (struct SepiaWriter){0};
    if (stage == JOINING) stage = SETTLED;  // By a thread that the child does not have.
    if (!sepia_guest.is_recording) return;
    sepia_leave_rings_to_parent(&sepia_guest.channel);
    sepia_guest.is_recording = find_own_pid();
}

// Another library's constructor may call the shim before its own has run.
__attribute__((constructor)) static void prepare(void) {
    static bool is_prepared;
    if (__atomic_exchange_n(&is_prepared, true, __ATOMIC_ACQ_REL)) return;
    const int saved_errno = errno;
    find_exec_calls();
    const char* given = secure_getenv(sepia_shim_names.variable);
    if (given != NULL && strlen(given) < sizeof address && __register_atfork != NULL) {
        copy_bytes(address, given, strlen(given));
        __register_atfork(NULL, NULL, restart_in_child, NULL);
    }
    errno = saved_errno;
}

// These wait for the loader's lock, so no other thread may be waiting for this one.
static void find_in_libc(void) {
    const int saved_errno = errno;
    void* libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    void* clock = libc != NULL ? dlsym(libc, "clock_gettime") : NULL;
    if (clock != NULL) __atomic_store_n(&libc_clock, (__typeof__(libc_clock))clock, __ATOMIC_RELAXED);
    sepia_prepare_python();
    dlerror();  // The program must not find ours.
    errno = saved_errno;
}

bool sepia_join(void) {
    if (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) == SETTLED) return sepia_is_recording();
    prepare();
    const bool may_join = *address != '\0' && !sepia_guest.is_sandboxed;
    if (may_join) find_in_libc();
    enum Stage seen = NOT_JOINED;
    if (__atomic_compare_exchange_n(&stage, &seen, JOINING, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        if (may_join && sepia_open_channel(&sepia_guest.channel, address)) {
            sepia_guest.settings =
                sepia_settings(sepia_guest.channel.header, sepia_guest.channel.shape.ring_count);
            __atomic_store_n(&sepia_guest.is_recording, find_own_pid(), __ATOMIC_RELEASE);
        }
        __atomic_store_n(&stage, SETTLED, __ATOMIC_RELEASE);
    }
    while (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) != SETTLED) SYSTEM(sched_yield, 0);
    return sepia_is_recording();
}

uint64_t sepia_now(void) {
    struct timespec now;
    __atomic_load_n(&libc_clock, __ATOMIC_RELAXED)(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

struct SepiaWriter* sepia_own_writer(void) {
    if (!sepia_is_recording()) return NULL;
    if (writer.pid != 0) return &writer;
    const uint32_t tid = sepia_guest.in_other_namespace
                             ? sepia_id_in_proc(&sepia_guest.channel, "/proc/thread-self")
                             : (uint32_t)SYSTEM(gettid, 0);
    writer = (struct SepiaWriter){.pid = sepia_guest.pid, .tid = tid != 0 ? tid : sepia_guest.pid};
    return &writer;
}

void* sepia_begin_record(struct SepiaDraft* draft, uint32_t kind, uint64_t now, uint32_t most_bytes,
                         enum SepiaUrgency urgency) {
    struct SepiaWriter* own = sepia_own_writer();
    return own != NULL && sepia_reserve(&sepia_guest.channel, own, draft, kind, now, most_bytes, urgency)
               ? draft->record + 1
               : NULL;
}

bool sepia_send(uint32_t kind, uint64_t now, const void* payload, uint32_t bytes) {
    struct SepiaDraft draft;
    void* room = sepia_begin_record(&draft, kind, now, bytes, SEPIA_ORDINARY);
    if (room == NULL) return false;
    copy_bytes(room, payload, bytes);
    sepia_commit(&sepia_guest.channel, &draft, bytes);
    return true;
}
