// Joins the collection when a program starts, and introduces each forked child and each thread.
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/heap/shim.h"
#include "runtime/interpose/next_program.h"
#include "runtime/python/in_target.h"

// musl lacks these two, and its loader would end the program. The second is what pthread_atfork calls.
extern const char* gnu_get_libc_version(void) __attribute__((weak, visibility("default")));
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void* library)
    __attribute__((weak, visibility("default")));

extern const char* Py_GetVersion(void) __attribute__((weak, visibility("default")));

enum { WIPE_ON_FORK = 18, BETWEEN_NAMES = 50000000 };  // MADV_WIPEONFORK, of Linux 4.14; and nanoseconds.

struct Program program;
__thread struct Thread thread;

static struct { __typeof__(_exit)* _exit; } next;

static uint64_t first_birth;
static bool is_wiped_by_kernel;
static char own_name[SEPIA_HEAP_NAME];

// Threads that come here together find the same.
static void find_ids(void) {
    struct Life* life = program.life;
    const enum SepiaPidNamespace pid_namespace = sepia_pid_namespace(&program.channel);
    // Without /proc, as after a chroot, it is taken to be where its parent was.
    if (pid_namespace != SEPIA_UNKNOWN_NAMESPACE)
        program.in_other_namespace = pid_namespace == SEPIA_OTHER_NAMESPACE;
    life->own_pid = SYSTEM(getpid, 0);
    life->pid = program.in_other_namespace ? sepia_id_in_proc(&program.channel, "/proc/self")
                                           : (uint32_t)life->own_pid;
    if (life->pid == 0) __atomic_add_fetch(&program.settings->nameless_processes, 1, __ATOMIC_RELAXED);
    if (first_birth != 0) sepia_leave_rings_to_parent(&program.channel);
    uint64_t unborn = 0;
    __atomic_compare_exchange_n(&life->birth, &unborn, read_clock(CLOCK_MONOTONIC), false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
}

// Its countdown would otherwise pick the same blocks as its parent's and its siblings'.
static void restart_in_child(void) {
    if (LOAD(program.stage) != RECORDING) return;
    if (!is_wiped_by_kernel) clear_bytes(program.life, sizeof *program.life);
    if (program.life->birth == 0) find_ids();
    thread.countdown = 0;
    thread.has_drawn = false;
}

// It may run within the allocator, so it calls nothing that could allocate.
static bool join_collection(void) {
    if (gnu_get_libc_version == NULL || !sepia_open_channel(&program.channel, getenv(SEPIA_HEAP_VARIABLE)))
        return false;
    _Static_assert(sizeof(struct Life) <= PAGE, "it has one page");
    const long page = SYSTEM(mmap, 0, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    program.settings = sepia_settings(program.channel.header, program.channel.shape.ring_count);
    program.sample_bytes = program.settings->sample_bytes;
    program.stack_bytes = program.settings->stack_bytes / PAGE * PAGE;
    if (page < 0 || program.stack_bytes == 0 || program.stack_bytes > SEPIA_HEAP_MOST_STACK_BYTES)
        return false;
    is_wiped_by_kernel = SYSTEM(madvise, page, PAGE, WIPE_ON_FORK) == 0;
    program.life = (struct Life*)page;
    program.first_thread = own_thread_pointer();
    if (program.sample_bytes == 1) watch_every_block();
    SYSTEM(prctl, PR_GET_NAME, own_name);
    find_ids();
    first_birth = program.life->birth;
    return true;
}

bool is_recording(void) {
    enum Stage stage = LOAD(program.stage);
    if (stage == NOT_STARTED && environ != NULL && find_allocator() &&
        __atomic_compare_exchange_n(&program.stage, &stage, STARTING, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        STORE(program.stage, stage = join_collection() ? RECORDING : STOPPED);
    return stage == RECORDING;
}

// The child of a vfork shares its parent's heap and thread, and so speaks as that process.
static bool is_borrowed(void) {
    return SYSTEM(getpid, 0) != program.life->own_pid;
}

__attribute__((noinline)) static bool introduce_anew(void) {
    struct Life* life = program.life;
    if (LOAD(life->birth) == 0) find_ids();
    if (life->pid == 0) return false;
    const bool is_own = !is_borrowed();
    const uint32_t tid = !is_own ? 0
                         : program.in_other_namespace
                             ? sepia_id_in_proc(&program.channel, "/proc/thread-self")
                             : (uint32_t)SYSTEM(gettid, 0);
    thread.writer = (struct SepiaWriter){.pid = life->pid, .tid = tid != 0 ? tid : life->pid};
    thread.named_at = is_own ? 0 : UINT64_MAX - BETWEEN_NAMES;
    if (!LOAD(life->is_announced)) {
        struct SepiaHeapHello hello = {life->birth, program.shim, life->birth != first_birth};
        copy_bytes(hello.name, own_name, sizeof own_name);
        if (!send_bytes(SEPIA_HEAP_HELLO, read_clock(CLOCK_MONOTONIC), &hello, sizeof hello)) return false;
        STORE(life->is_announced, true);
    }
    thread.birth = is_own ? life->birth : 0;
    return true;
}

bool introduce_thread(void) {
    if (LOAD(program.stage) != RECORDING) return false;
    return (thread.birth != 0 && thread.birth == LOAD(program.life->birth)) || introduce_anew();
}

bool send_name_if_stale(uint64_t now) {
    if (now < thread.named_at + BETWEEN_NAMES) return false;
    thread.named_at = now;
    char name[SEPIA_HEAP_NAME] = {0};
    SYSTEM(prctl, PR_GET_NAME, name);
    send_bytes(SEPIA_HEAP_THREAD, now, name, sizeof name);
    return true;
}

void send_notice(enum SepiaHeapKind kind, const char* path) {
    const char* name = path == NULL ? own_name : basename(path);
    send_record(kind, name, (uint32_t)strlen(name));
}

// A program that is not position-independent may give a stub of its own as malloc's address, so only a call
// can tell whether it has replaced ours.
static void check_for_own_allocator(void) {
    void* (*allocate)(size_t) = (void* (*)(size_t))dlsym(RTLD_DEFAULT, "malloc");
    void (*release)(void*) = (void (*)(void*))dlsym(RTLD_DEFAULT, "free");
    if (holds(program.shim, (void*)allocate)) return;
    const uint64_t countdown = thread.countdown;
    thread.countdown = UINT64_MAX;
    release(allocate(1));
    if (thread.countdown == UINT64_MAX) send_notice(SEPIA_HEAP_OWN_ALLOCATOR, NULL);
    thread.countdown = countdown;
}

static int count_loads(struct dl_phdr_info* info, size_t size, void* loads) {
    (void)size;
    *(uint64_t*)loads = info->dlpi_adds;
    return 1;
}

static int is_python(struct dl_phdr_info* library, size_t size, void* unused) {
    (void)size;
    (void)unused;
    return library->dlpi_name != NULL && strstr(library->dlpi_name, "libpython3") != NULL;
}

static void meet_new_libraries(void) {
    static uint64_t loads_seen;
    static bool has_extras;
    if (!is_recording()) return;
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    const uint64_t earlier = __atomic_exchange_n(&loads_seen, loads, __ATOMIC_RELAXED);
    if (loads == earlier) return;
    note_new_library();

    // What the search for names allocates is not the program's.
    const uint64_t countdown = thread.countdown;
    thread.countdown = UINT64_MAX;
    if (earlier == 0) has_extras = find_allocator_extras();
    if (has_extras) redirect_allocator_extras(loads - earlier);
    if (program.settings->follows_python && !program.has_python &&
        (Py_GetVersion != NULL || dl_iterate_phdr(is_python, NULL) != 0)) {
        sepia_prepare_python();
        dlerror();
        watch_python_pools();
        STORE(program.has_python, true);
    }
    thread.countdown = countdown;
}

// Each library calls this as it is loaded, before its constructors and under the loader's lock.
EXPORTED void __gmon_start__(void) {
    meet_new_libraries();
}

__attribute__((constructor)) static void on_load(void) {
    FIND(_exit);
    find_exec_calls();
    find_libc_calls();
    remember_own_path();
    if (!is_recording()) return;
    meet_new_libraries();
    __register_atfork(NULL, NULL, restart_in_child, NULL);
    introduce_thread();
    check_for_own_allocator();
}

// The collector would notice the end too late to tell whether two processes held their memory together.
__attribute__((destructor)) static void announce_exit(void) {
    if (LOAD(program.stage) == RECORDING && LOAD(program.life->is_announced) && !is_borrowed())
        send_record(SEPIA_HEAP_EXITING, NULL, 0);
}

EXPORTED void _exit(int status) {
    announce_exit();
    if (next._exit != NULL) next._exit(status);
    while (true) SYSTEM(exit_group, status);
}

EXPORTED void _Exit(int status) {
    _exit(status);
}
