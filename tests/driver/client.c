#include "client.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "machine.h"
#include "tests/vm/machine_workloads/spin.h"

enum { MAX_RECORDS = 1 << 20 };

struct sepia_event instructions(uint8_t flags, uint32_t period) {
    return (struct sepia_event){.select = 0xc0, .flags = flags, .period = period};
}

struct client client_of(struct sepia_event event, uint32_t flags) {
    return (struct client){
        .config = {REQUEST(sepia_config), .event_count = 1, .flags = flags, .ring_bytes = 1 << 19},
        .events = {event},
    };
}

void add_event(struct client* client, struct sepia_event event) {
    client->events[client->config.event_count++] = event;
}

int try_configure(struct client* client) {
    client->device = open(SEPIA_DEVICE, O_RDWR | O_CLOEXEC);
    CHECK(client->device >= 0);
    client->config.events = (uintptr_t)client->events;
    const int error = ERROR_OF(ioctl(client->device, SEPIA_IOC_CONFIGURE, &client->config));
    if (error) close(client->device);
    return error;
}

void configure(struct client* client) {
    CHECK_EQUAL(try_configure(client), 0);
    const size_t length = SEPIA_RING_PAGE + client->config.ring_bytes;
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        client->rings[cpu] =
            mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, client->device, (off_t)(cpu * length));
        CHECK(client->rings[cpu] != MAP_FAILED && madvise(client->rings[cpu], length, MADV_DONTFORK) == 0);
    }
    client->records = malloc(MAX_RECORDS * sizeof(void*));
}

int try_attach(const struct client* client, pid_t pid, struct sepia_refusal* refusal) {
    struct sepia_attach attach = {REQUEST(sepia_attach), .pid = pid};
    const int error = ERROR_OF(ioctl(client->device, SEPIA_IOC_ATTACH, &attach));
    if (refusal) *refusal = attach.refusal;
    return error;
}

void control(const struct client* client, enum sepia_command command) {
    struct sepia_control request = {REQUEST(sepia_control), .command = command};
    CHECK(ioctl(client->device, SEPIA_IOC_CONTROL, &request) == 0);
}

/* Also holds every ring to its promises: whole records, none wrapped, in time order. */
void drain(struct client* client) {
    const uint32_t size = client->config.ring_bytes;
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        struct sepia_ring_page* page = client->rings[cpu];
        const uint64_t head = __atomic_load_n(&page->head, __ATOMIC_ACQUIRE);
        uint64_t tail = page->tail;
        while (tail != head) {
            const struct sepia_record* record = (void*)((char*)page + SEPIA_RING_PAGE + tail % size);
            CHECK(record->size >= 8 && record->size % 8 == 0);
            CHECK(record->size <= head - tail && tail % size + record->size <= size);
            tail += record->size;
            if (record->type == SEPIA_RECORD_PAD) continue;
            CHECK(record->time >= client->last_time[cpu] && client->record_count < MAX_RECORDS);
            client->last_time[cpu] = record->time;
            client->records[client->record_count++] = memcpy(malloc(record->size), record, record->size);
        }
        __atomic_store_n(&page->tail, tail, __ATOMIC_RELEASE);
    }
}

static int by_time(const void* left, const void* right) {
    const struct sepia_record* const* records[] = {left, right};
    return ((*records[0])->time > (*records[1])->time) - ((*records[0])->time < (*records[1])->time);
}

void finish(struct client* client) {
    control(client, SEPIA_PAUSE);
    drain(client);
    qsort(client->records, client->record_count, sizeof(void*), by_time);
}

void close_client(struct client* client) {
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        munmap(client->rings[cpu], SEPIA_RING_PAGE + client->config.ring_bytes);
    }
    close(client->device);
}

struct sepia_count read_cpu_count(const struct client* client, int cpu, int event) {
    struct sepia_count counts[32] = {0};
    struct sepia_read request = {REQUEST(sepia_read), (uintptr_t)counts, client->config.event_count, cpu};
    CHECK(ioctl(client->device, SEPIA_IOC_READ, &request) == 0);
    return counts[event];
}

struct sepia_count read_count(const struct client* client, int event) {
    struct sepia_count sum = {0};
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        const struct sepia_count count = read_cpu_count(client, cpu, event);
        sum.value += count.value;
        sum.enabled_ns += count.enabled_ns;
        sum.running_ns += count.running_ns;
        sum.overflows += count.overflows;
    }
    return sum;
}

static pid_t start_child(void (*work)(void), bool held) {
    const pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (held) raise(SIGSTOP);
        work();
        _exit(0);
    }
    if (held) wait_for_stop(pid);
    return pid;
}

pid_t start(void (*work)(void)) {
    return start_child(work, false);
}

pid_t start_held(void (*work)(void)) {
    return start_child(work, true);
}

int wait_for(pid_t pid) {
    int status = -1;
    CHECK_EQUAL(waitpid(pid, &status, 0), pid);
    return status;
}

void wait_for_stop(pid_t pid) {
    int status = 0;
    CHECK(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
}

pid_t launch(struct client* client, void (*work)(void)) {
    const pid_t pid = start_held(work);
    configure(client);
    if (!(client->config.flags & SEPIA_SYSTEM_WIDE)) CHECK_EQUAL(try_attach(client, pid, NULL), 0);
    if (!(client->config.flags & SEPIA_RESUME_ON_EXEC)) control(client, SEPIA_RESUME);
    kill(pid, SIGCONT);
    return pid;
}

void drain_until_exit(struct client* client, pid_t pid) {
    struct pollfd watched[] = {{client->device, POLLIN}, {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN}};
    while (!watched[1].revents) {
        CHECK(poll(watched, 2, -1) > 0 && !(watched[0].revents & POLLERR));
        drain(client);
    }
    close(watched[1].fd);
    CHECK_EQUAL(wait_for(pid), 0);
}

pid_t profile(struct client* client, void (*work)(void)) {
    const pid_t pid = launch(client, work);
    drain_until_exit(client, pid);
    finish(client);
    return pid;
}

static const uint64_t* take(const uint64_t** next, bool present, size_t words) {
    const uint64_t* part = present ? *next : NULL;
    if (part) *next += words ? words : 1 + *part;
    return part;
}

struct sample_parts parts_of(const struct sepia_sample* sample) {
    const uint64_t* next = (const uint64_t*)(sample + 1);
    const uint16_t flags = sample->record.flags;
    struct sample_parts parts;
    parts.values = take(&next, flags & SEPIA_SAMPLE_VALUES, 0);
    parts.kernel_chain = take(&next, flags & SEPIA_SAMPLE_KERNEL_CHAIN, 0);
    parts.user_chain = take(&next, flags & SEPIA_SAMPLE_USER_CHAIN, 0);
    parts.registers = take(&next, flags & SEPIA_SAMPLE_REGS, SEPIA_REG_COUNT);
    parts.stack = (const struct sepia_stack*)take(&next, flags & SEPIA_SAMPLE_STACK, 2);
    next += parts.stack ? parts.stack->size / 8 : 0;
    parts.branches = take(&next, flags & SEPIA_SAMPLE_BRANCHES, 1);
    const size_t branch_bytes = parts.branches ? *parts.branches * sizeof(struct sepia_branch) : 0;
    CHECK_EQUAL((const char*)next + branch_bytes - (const char*)sample, sample->record.size);
    return parts;
}

int count_records(const struct client* client, enum sepia_record_type type) {
    int count = 0;
    for (size_t i = 0; i < client->record_count; i++) count += client->records[i]->type == type;
    return count;
}

bool is_in(uint64_t address, void (*function)(void)) {
    return address - (uintptr_t)function < 128;
}

int samples_in(const struct client* client, void (*function)(void)) {
    int count = 0;
    FOR_EACH(client, sepia_sample, SAMPLE, sample) count += is_in(sample->user_ip, function);
    return count;
}

/* Taking the frame's address makes the compiler give even a leaf a frame pointer. */
#define SPINNER(name, instructions)                               \
    void name(void) {                                             \
        __asm__ volatile("" : : "r"(__builtin_frame_address(0))); \
        spin(instructions);                                       \
    }

SPINNER(spin_large, 120 * MILLION)
SPINNER(spin_medium, 60 * MILLION)
SPINNER(spin_small, 20 * MILLION)
SPINNER(spin_forever, UINT64_MAX)

/* r12 is a mark that a sample's registers must show. */
void make_system_calls(void) {
    __asm__ volatile("mov $0x5e91a, %%r12d; mov $40000, %%ebx; 1: mov %0, %%eax; syscall; dec %%ebx; jnz 1b"
                     :
                     : "i"(SYS_getppid)
                     : "rax", "rbx", "rcx", "r11", "r12", "cc");
}
