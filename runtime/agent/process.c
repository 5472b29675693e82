// Joins the collection when a program starts, and again in each forked child.
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "runtime/agent/agent.h"

// Null under another C library, which has other uses for the signal.
extern const char* gnu_get_libc_version(void) __attribute__((weak, visibility("default")));

struct Process process;

static struct SepiaWireArea* attach_area(void) {
    char* text = getenv(SEPIA_WIRE_VARIABLE);
    if (text == NULL) return NULL;
    uint64_t numbers[2] = {0, 0};
    for (int index = 0; *text != '\0' && index < 2; ++text) {
        if (*text == ':') {
            ++index;
        } else {
            numbers[index] = numbers[index] * 10 + (uint64_t)(*text - '0');
        }
    }
    const long address = SYSTEM(shmat, numbers[0], 0, 0);
    if (address < 0) return NULL;
    struct SepiaWireArea* area = (struct SepiaWireArea*)address;
    if (area->cookie == numbers[1] && area->version == SEPIA_WIRE_VERSION) return area;
    SYSTEM(shmdt, address);
    return NULL;
}

// In another pid namespace, only the collector's own /proc can tell the ids that it uses.
static uint32_t find_pid(void) {
    struct stat status = {0};
    process.in_other_namespace = false;
    if (SYSTEM(stat, "/proc/self/ns/pid", &status) != 0) return 0;
    if (status.st_ino == process.area->pid_namespace) return (uint32_t)SYSTEM(getpid, 0);

    process.in_other_namespace = true;
    if (SYSTEM(stat, "/proc/self", &status) != 0 || status.st_dev != process.area->proc_device) return 0;
    return id_from_link("/proc/self");
}

static void describe_process(void) {
    process.pid = find_pid();
    SYSTEM(prctl, PR_GET_NAME, process.name);
}

// Timers are not inherited.
static void restart_in_child(void) {
    thread.tid = 0;
    forget_mappings();
    describe_process();
    start_timer(thread.stack_top);
}

static void join_collection(void) {
    if (gnu_get_libc_version == NULL || (process.area = attach_area()) == NULL) return;
    process.image = sepia_wire_image(getauxval(AT_ENTRY), getauxval(AT_BASE), getauxval(AT_RANDOM));
    describe_process();
    if (process.pid == 0) {
        // With no handler of ours in sight, the collector turns to ptrace.
        SYSTEM(shmdt, process.area);
        process.area = NULL;
        return;
    }
    prepare_timers();
    pthread_atfork(NULL, NULL, restart_in_child);
    // The kernel put those random bytes just above the first frame's arguments.
    start_timer(getauxval(AT_RANDOM));
}

// Another library's constructor may start a thread before ours has run.
bool start_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_collection);
    return process.area != NULL;
}

__attribute__((constructor)) static void on_load(void) {
    start_process();
}
