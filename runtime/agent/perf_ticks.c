// Beside the perf backend, a perf event of the thread's own raises the agent's signal, at any rate and in
// step with no clock. It overflows only in user mode, and the signal follows at once, so no system call is
// cut short.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "runtime/agent/agent.h"

enum { LEAST_PENDING_SIGNALS = 1024, MOST_EVENTS = 4096 };

// Of all threads, so that one can end the others' events. They are mapped in `pages_owner` alone.
static void* event_pages[MOST_EVENTS];
static long pages_owner;

void forget_perf_ticks(void) {
    if (pages_owner != 0) clear_bytes(event_pages, sizeof event_pages);
    pages_owner = SYSTEM(getpid, 0);
    thread.event_page = NULL;
}

static void** keep_page(void* page) {
    for (void** slot = event_pages; slot < event_pages + MOST_EVENTS; ++slot) {
        void* vacant = NULL;
        if (*slot == NULL &&
            __atomic_compare_exchange_n(slot, &vacant, page, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return slot;
    }
    SYSTEM(munmap, page, SEPIA_SMALLEST_PAGE);
    return NULL;
}

static void release_page(void** slot) {
    void* page = slot != NULL ? __atomic_exchange_n(slot, NULL, __ATOMIC_SEQ_CST) : NULL;
    if (page != NULL) SYSTEM(munmap, page, SEPIA_SMALLEST_PAGE);
}

// `line` is null where the kernel has no such filters, or the file is longer than was read.
static bool has_further_filter(const char* line, const char* address) {
    const char* known = strstr(address, "/");
    if (line == NULL || known == NULL) return SYSTEM(prctl, PR_GET_SECCOMP) > 0;
    line += sizeof SEPIA_SECCOMP_LINE - 1;
    for (++known; *known != '\0' && *known == *line; ++known) ++line;
    return *known != '\0' || *line != '\n';
}

// A debugger would stop at each signal.
bool may_be_signalled(const char* address) {
    static char status[4096];
    const long file = SYSTEM(openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    SYSTEM(read, file, status, sizeof status - 1);
    SYSTEM(close, file);
    return strstr(status, "\nTracerPid:\t0\n") != NULL &&
           !has_further_filter(strstr(status, SEPIA_SECCOMP_LINE), address);
}

// Where the kernel cannot queue the signal it sends SIGIO, which would end the program.
static bool can_take_signals(void) {
    uint64_t blocked = 0;
    struct rlimit pending = {0, 0};
    SYSTEM(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    SYSTEM(getrlimit, RLIMIT_SIGPENDING, &pending);
    return (thread.tid != 0 || (blocked & AGENT_SIGNAL_BIT) == 0) &&
           pending.rlim_cur >= LEAST_PENDING_SIGNALS;
}

// A mapping keeps the event alive, so the program never meets a descriptor of ours. A fork does not copy it.
bool start_perf_ticks(void) {
    if (process.is_sandboxed || !can_take_signals()) return false;
    struct perf_event_attr attributes;
    clear_bytes(&attributes, sizeof attributes);
    // The next program has no handler.
    const uint64_t flags = SEPIA_REMOVE_ON_EXEC;
    copy_bytes((char*)&attributes + offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t), &flags,
               sizeof flags);
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = thread.interval;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    const long event = SYSTEM(perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0) return false;

    const struct f_owner_ex owner = {F_OWNER_TID, (pid_t)thread.own_tid};
    const long page = SYSTEM(mmap, 0, SEPIA_SMALLEST_PAGE, PROT_READ, MAP_SHARED, event, 0);
    const bool signals = page >= 0 && SYSTEM(fcntl, event, F_SETOWN_EX, &owner) == 0 &&
                         SYSTEM(fcntl, event, F_SETSIG, SEPIA_AGENT_SIGNAL) == 0 &&
                         SYSTEM(fcntl, event, F_SETFL, O_ASYNC) == 0;
    SYSTEM(close, event);
    thread.event_page = page >= 0 ? keep_page((void*)page) : NULL;
    if (!signals) stop_perf_ticks();
    return thread.event_page != NULL;
}

void stop_perf_ticks(void) {
    release_page(__atomic_exchange_n(&thread.event_page, NULL, __ATOMIC_SEQ_CST));
}

// The filter may come to hold for every thread, so none may be signalled again.
void retreat_from_sandbox(void) {
    if (!process.is_beside_perf || process.is_sandboxed) return;
    stop_timer();
    __atomic_store_n(&process.is_sandboxed, true, __ATOMIC_SEQ_CST);
    if (pages_owner == 0 || SYSTEM(getpid, 0) != pages_owner) return;
    for (void** slot = event_pages; slot < event_pages + MOST_EVENTS; ++slot) release_page(slot);
}
