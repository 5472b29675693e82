// Joins the collection when a program starts, and again in each forked child.
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "runtime/agent/agent.h"
#include "runtime/interpose/next_program.h"
#include "runtime/python/in_target.h"

// Null under another C library, which has other uses for the signal.
extern const char* gnu_get_libc_version(void) __attribute__((weak, visibility("default")));

// What pthread_atfork calls. musl lacks it, and its loader would end the program.
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void* library)
    __attribute__((weak, visibility("default")));

// Null unless the program starts with CPython in it.
extern const char* Py_GetVersion(void) __attribute__((weak, visibility("default")));

struct Process process;

static bool may_join_later;

static uint32_t find_pid(void) {
    const enum SepiaPidNamespace pid_namespace = sepia_pid_namespace(&process.channel);
    process.in_other_namespace = pid_namespace == SEPIA_OTHER_NAMESPACE;
    if (pid_namespace == SEPIA_UNKNOWN_NAMESPACE) return 0;
    if (pid_namespace == SEPIA_COLLECTORS_NAMESPACE) return (uint32_t)SYSTEM(getpid, 0);
    return sepia_id_in_proc(&process.channel, "/proc/self");
}

static void describe_process(void) {
    process.pid = find_pid();
    SYSTEM(prctl, PR_GET_NAME, process.name);
}

// Timers are not inherited.
static void restart_in_child(void) {
    thread.tid = 0;
    if (process.is_sandboxed) return;
    if (process.is_beside_perf) forget_perf_ticks();
    sepia_leave_rings_to_parent(&process.channel);
    forget_mappings();
    describe_process();
    start_timer(thread.stack_top);
}

// valgrind would take each copy of a stack for the program's own reading of bytes that it never wrote.
static bool is_under_valgrind(void) {
    const char* preloaded = getenv("LD_PRELOAD");
    return preloaded != NULL && strstr(preloaded, "vgpreload_core") != NULL;
}

static void join_collection(uint64_t stack_top) {
    const char* address = getenv(SEPIA_AGENT_VARIABLE);
    process.is_beside_perf = address == NULL;
    if (process.is_beside_perf) {
        address = getenv(SEPIA_PYTHON_AGENT_VARIABLE);
        if (address == NULL || !process.has_python || !may_be_signalled(address)) return;
    }
    if (!sepia_open_channel(&process.channel, address)) return;
    process.image = sepia_image_id(getauxval(AT_ENTRY), getauxval(AT_BASE), getauxval(AT_RANDOM));
    describe_process();
    if (process.pid == 0) {
        // With no handler of ours in sight, the collector reports the time as missed.
        sepia_close_channel(&process.channel);
        return;
    }
    sepia_prepare_python();
    prepare_timers();
    if (process.is_beside_perf) forget_perf_ticks();
    process.settings = sepia_settings(process.channel.header, process.channel.shape.ring_count);
    __register_atfork(NULL, NULL, restart_in_child, NULL);
    start_timer(stack_top);
}

static void join_at_start(void) {
    if (gnu_get_libc_version == NULL || is_under_valgrind()) return;
    process.has_python = Py_GetVersion != NULL;
    may_join_later = !process.has_python;
    // The kernel put those random bytes just above the first frame's arguments.
    join_collection(getauxval(AT_RANDOM));
}

static int is_python(struct dl_phdr_info* library, size_t size, void* unused) {
    (void)size;
    (void)unused;
    return library->dlpi_name != NULL && strstr(library->dlpi_name, "libpython3") != NULL;
}

// Under the loader's lock. Beside perf, the other threads that exist by now stay with perf.
void join_if_python_was_loaded(void) {
    if (!may_join_later || process.is_sandboxed || dl_iterate_phdr(is_python, NULL) == 0) return;
    may_join_later = false;
    process.has_python = true;
    if (process.settings != NULL || !process.is_beside_perf) return;
    const bool is_first_thread = SYSTEM(gettid, 0) == SYSTEM(getpid, 0);
    join_collection(is_first_thread ? getauxval(AT_RANDOM) : (uint64_t)pthread_self());
}

// Another library's constructor may start a thread before ours has run.
bool start_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_at_start);
    return process.settings != NULL;
}

__attribute__((constructor)) static void on_load(void) {
    find_libc_calls();
    find_exec_calls();
    start_process();
}
