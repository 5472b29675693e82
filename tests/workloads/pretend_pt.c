// Preloaded into the collector, it stands in for Linux's driver of Intel PT, by the rules of
// perf_event_open(2) and of that driver. In the directory $PRETEND_PT, `sysfs` describes the PMU, `packets`
// is what the first CPU traces, with the time put in after its first packet, and `log` gets what the
// collector asked for. A broken rule fails the call, as it would in the kernel.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum { kType = 4242, kPage = 4096, kDescriptors = 4096, kLockableBytes = 64 << 10, kOpeningBytes = 16 };
static const char kSysfs[] = "/sys/bus/event_source/devices/intel_pt";
static const uint64_t kValidConfig = 1 << 1 | 1 << 9 | 1 << 10 | 1 << 11 | 0xf << 14;

static struct Event {
    int is_open, pid, cpu, output, is_on, tells_switches, has_traced;
    struct perf_event_mmap_page* control;
    char* aux;
} events[kDescriptors];

__attribute__((constructor)) static void stay_out_of_the_target(void) {
    unsetenv("LD_PRELOAD");
}

static FILE* open_own(const char* name, const char* mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("PRETEND_PT"), name);
    return fopen(path, mode);
}

__attribute__((format(printf, 1, 2))) static void note(const char* format, ...) {
    FILE* log = open_own("log", "a");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fclose(log);
}

static struct Event* event_of(int descriptor) {
    return descriptor >= 0 && descriptor < kDescriptors && events[descriptor].is_open ? &events[descriptor]
                                                                                      : NULL;
}

static int fail(int error) {
    errno = error;
    return -1;
}

int open(const char* path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const int mode = va_arg(arguments, int);
    va_end(arguments);
    char own[4096];
    if (strncmp(path, kSysfs, strlen(kSysfs)) != 0) return NEXT(open)(path, flags, mode);
    snprintf(own, sizeof own, "%s/sysfs%s", getenv("PRETEND_PT"), path + strlen(kSysfs));
    return NEXT(open)(own, flags, mode);
}

int close(int descriptor) {
    if (event_of(descriptor) != NULL) events[descriptor].is_open = 0;
    return NEXT(close)(descriptor);
}

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int index = 0; index < 6; ++index) words[index] = va_arg(arguments, long);
    va_end(arguments);
    const struct perf_event_attr* asked = (const struct perf_event_attr*)words[0];
    if (number != SYS_perf_event_open || asked->type != kType)
        return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if ((asked->config & ~kValidConfig) != 0 || (int)words[2] < 0) return fail(EINVAL);
    if (!asked->exclude_kernel) return fail(EACCES);
    const int descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);  // It is never ready.
    events[descriptor] = (struct Event){.is_open = 1,
                                        .pid = (int)words[1],
                                        .cpu = (int)words[2],
                                        .output = descriptor,
                                        .is_on = asked->enable_on_exec,
                                        .tells_switches = asked->context_switch};
    if (events[descriptor].pid != 0)
        note("open config=%#llx inherit=%d\n", asked->config, (int)asked->inherit);
    return descriptor;
}

void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    struct Event* event = event_of(descriptor);
    if (event == NULL) return NEXT(mmap)(address, size, protection, flags, descriptor, offset);
    const struct perf_event_mmap_page* control = event->control;
    const size_t data_size = offset == 0 ? size - kPage : size;
    errno = EINVAL;
    if ((data_size & (data_size - 1)) != 0 || (protection & PROT_WRITE) == 0 || flags != MAP_SHARED)
        return MAP_FAILED;
    if (offset != 0 && (control == NULL || control->aux_offset != (uint64_t)offset ||
                        control->aux_size != size || control->aux_offset < kPage + control->data_size))
        return MAP_FAILED;
    errno = EPERM;
    if (offset != 0 && size > kLockableBytes) return MAP_FAILED;
    void* memory = NEXT(mmap)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (offset != 0) return event->aux = memory;
    event->control = memory;
    event->control->data_size = data_size;
    // So that the packets go around the buffer's end.
    event->control->aux_head = event->control->aux_tail = kLockableBytes - 100;
    return memory;
}

struct Trailer {
    uint32_t pid, tid;
    uint64_t time, cpu, id;
};

static struct Trailer trailer_of(uint32_t pid, uint32_t tid) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (struct Trailer){pid, tid, now.tv_sec * 1000000000ULL + now.tv_nsec, 0, 1};
}

static void put(struct perf_event_mmap_page* control, const void* record, size_t size) {
    memcpy((char*)control + kPage + control->data_head, record, size);
    control->data_head += size;
}

// When an event is turned off, the kernel announces what was traced. By then another thread has the CPU: a
// switch to one that has inherited the event does not stop it.
static void deliver(struct Event* event) {
    const struct Event* owner = &events[event->output];
    struct perf_event_mmap_page* control = owner->control;
    if (event->cpu != 0 || !event->is_on || event->has_traced++ != 0 || control == NULL) return;
    FILE* packets = open_own("packets", "r");
    const uint64_t start = control->aux_head;
    int byte = 0;
    const uint64_t time_packet = __builtin_ia32_rdtsc() << 8 | 0x19;
    while ((byte = fgetc(packets)) != EOF && control->aux_head - control->aux_tail < control->aux_size) {
        owner->aux[control->aux_head++ % control->aux_size] = (char)byte;
        for (int shift = 0; control->aux_head - start == kOpeningBytes + shift / 8U && shift < 64; shift += 8)
            owner->aux[control->aux_head++ % control->aux_size] = (char)(time_packet >> shift);
    }
    fclose(packets);
    const struct {
        struct perf_event_header header;
        struct Trailer trailer;
    } leaving = {{PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, sizeof leaving},
                 trailer_of(event->pid, event->pid)};
    if (event->tells_switches) put(control, &leaving, sizeof leaving);
    const struct {
        struct perf_event_header header;
        uint64_t offset, size, flags;
        struct Trailer trailer;
    } record = {{PERF_RECORD_AUX, 0, sizeof record},
                start,
                control->aux_head - start,
                byte != EOF ? PERF_AUX_FLAG_TRUNCATED : 0,
                trailer_of(event->pid, event->pid + 1)};
    put(control, &record, sizeof record);
}

static int set_filter(const struct Event* event, const char* text) {
    for (const char* rest = text; *rest != '\0';) {
        unsigned long start = 0, size = 0;
        char name[256], path[4096];
        int length = 0;
        if (sscanf(rest, "filter %lx/%lx@%255[^ ,\n]%n", &start, &size, name, &length) != 3 || size == 0 ||
            realpath(name, path) == NULL)
            return fail(EINVAL);
        if (event->cpu == 0) note("filter %#lx %#lx %s\n", start, size, path);
        rest += length + (rest[length] == ',');
    }
    return 0;
}

int ioctl(int descriptor, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    const char* argument = va_arg(arguments, const char*);
    va_end(arguments);
    struct Event* event = event_of(descriptor);
    if (event == NULL) return NEXT(ioctl)(descriptor, request, argument);
    if (request == PERF_EVENT_IOC_SET_FILTER) return set_filter(event, argument);
    if (request == PERF_EVENT_IOC_SET_OUTPUT) {
        const struct Event* owner = event_of((int)(intptr_t)argument);
        if (owner == NULL || owner->cpu != event->cpu || owner->control == NULL) return fail(EINVAL);
        event->output = (int)(intptr_t)argument;
        return 0;
    }
    if (request == PERF_EVENT_IOC_DISABLE) deliver(event);
    event->is_on = request == PERF_EVENT_IOC_ENABLE;
    return 0;
}
