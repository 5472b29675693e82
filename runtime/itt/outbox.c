#include "runtime/itt/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

enum {
    CELLS_KEPT_FOR_CONTROL = SEPIA_INBOX_CELLS / 8,
    CELLS_BETWEEN_RINGS = SEPIA_INBOX_CELLS / 16,
    LONGEST_WAIT_SECONDS = 3,  // For a collector that is there, but suspended.
};

static const uint64_t not_sent = UINT64_MAX;

static pthread_once_t opening = PTHREAD_ONCE_INIT;
static struct SepiaInbox* inbox;
static struct sockaddr_un doorbell = {.sun_family = AF_UNIX};
static socklen_t doorbell_size;
static uint32_t own_pid;
static bool has_announced_code;
static bool has_waited_in_vain;
static __thread uint32_t own_tid;
static __thread uint64_t task_depth;

uint64_t outbox_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// False where nobody is behind it. Raw system calls, since an annotation is no cancellation point.
static bool ring(void) {
    const int saved_errno = errno;
    const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool is_heard =
        sender >= 0 &&
        (syscall(SYS_sendto, sender, "", 1, MSG_NOSIGNAL, &doorbell, doorbell_size) == 1 || errno == EAGAIN);
    if (sender >= 0) syscall(SYS_close, sender);
    errno = saved_errno;
    return is_heard;
}

static void wait_for_collector(uint64_t position) {
    const int saved_errno = errno;
    const uint64_t deadline = outbox_now() + LONGEST_WAIT_SECONDS * UINT64_C(1000000000);
    for (uint64_t seen = 0; (seen = LOAD(inbox->acknowledged)) <= position && !LOAD(inbox->has_ended);) {
        if (!ring() || LOAD(has_waited_in_vain)) break;
        if (outbox_now() > deadline) __atomic_store_n(&has_waited_in_vain, true, __ATOMIC_RELEASE);
        const struct timespec patience = {.tv_nsec = 10000000};
        syscall(SYS_futex, &inbox->acknowledged, FUTEX_WAIT, (uint32_t)seen, &patience);  // Its low half.
    }
    errno = saved_errno;
}

static uint64_t reserve(uint32_t cells, uint64_t room) {
    uint64_t position = LOAD(inbox->head);
    do {
        if (position + cells > LOAD(inbox->tail) + room) {
            __atomic_fetch_add(&inbox->lost, 1, __ATOMIC_RELAXED);
            return not_sent;
        }
    } while (!__atomic_compare_exchange_n(&inbox->head, &position, position + cells, true, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
    return position;
}

// Returns the message's position.
static uint64_t post(struct SepiaMessage message, const char* name) {
    if (inbox == NULL || LOAD(inbox->has_ended)) return not_sent;
    if (own_tid == 0) own_tid = (uint32_t)syscall(SYS_gettid);
    if (message.time == 0) message.time = outbox_now();
    message.pid = own_pid;
    message.tid = own_tid;
    message.name_bytes = name != NULL ? (uint16_t)strnlen(name, SEPIA_LONGEST_NAME) : 0;

    const uint32_t cells = sepia_cells_for(message.name_bytes);
    const uint64_t position =
        reserve(cells, SEPIA_INBOX_CELLS - (message.kind < SEPIA_PAUSE ? CELLS_KEPT_FOR_CONTROL : 0));
    if (position == not_sent) return not_sent;

    struct SepiaCell* first = &inbox->cells[position % SEPIA_INBOX_CELLS];
    memcpy(first->bytes, &message, sizeof message);
    for (size_t done = 0; done < message.name_bytes;) {
        const size_t offset = sizeof message + done;
        struct SepiaCell* cell = &inbox->cells[(position + offset / SEPIA_CELL_BYTES) % SEPIA_INBOX_CELLS];
        const size_t room = SEPIA_CELL_BYTES - offset % SEPIA_CELL_BYTES;
        const size_t piece = message.name_bytes - done < room ? message.name_bytes - done : room;
        memcpy(cell->bytes + offset % SEPIA_CELL_BYTES, name + done, piece);
        done += piece;
    }
    __atomic_store_n(&first->stamp, position + 1, __ATOMIC_RELEASE);
    if (position / CELLS_BETWEEN_RINGS != (position + cells) / CELLS_BETWEEN_RINGS) ring();
    return position;
}

static void learn_own_pid(void) {
    struct stat pid_namespace;
    const bool is_foreign =
        stat("/proc/self/ns/pid", &pid_namespace) == 0 && pid_namespace.st_ino != inbox->pid_namespace;
    own_pid = is_foreign ? 0 : (uint32_t)getpid();
}

static void start_afresh_in_child(void) {
    const int saved_errno = errno;
    const uint32_t parent = own_pid;
    learn_own_pid();
    own_tid = 0;
    task_depth = 0;
    if (has_announced_code) post((struct SepiaMessage){.kind = SEPIA_INHERITED_CODE, .id = parent}, NULL);
    errno = saved_errno;
}

// Once the collector has gone, the segment's number may come to mean another program's.
static struct SepiaInbox* attach(void) {
    const char* address = secure_getenv(SEPIA_INBOX_VARIABLE);
    int segment = 0;
    uint64_t cookie = 0;
    struct shmid_ds status;
    if (address == NULL || sscanf(address, "%d:%" SCNu64, &segment, &cookie) != 2) return NULL;
    if (shmctl(segment, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct SepiaInbox)) return NULL;
    struct SepiaInbox* found = shmat(segment, NULL, 0);
    if ((intptr_t)found == -1) return NULL;
    if (found->cookie == cookie && found->version == SEPIA_INBOX_VERSION) return found;
    shmdt(found);
    return NULL;
}

static void make_contact(void) {
    const int saved_errno = errno;
    inbox = attach();
    if (inbox != NULL) {
        const int length = snprintf(doorbell.sun_path + 1, sizeof doorbell.sun_path - 1,
                                    SEPIA_DOORBELL "%" PRIu64, inbox->cookie);
        doorbell_size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
        learn_own_pid();
        pthread_atfork(NULL, NULL, start_afresh_in_child);
        const char* program = (const char*)getauxval(AT_EXECFN);
        const uint64_t position =
            post((struct SepiaMessage){.kind = SEPIA_HELLO}, program != NULL ? basename(program) : NULL);
        if (position != not_sent && LOAD(inbox->backend_is_paused) && !inbox->pauses_wait)
            wait_for_collector(position);
    }
    errno = saved_errno;
}

bool outbox_open(void) {
    pthread_once(&opening, make_contact);
    return inbox != NULL;
}

void outbox_send(struct SepiaMessage message, const char* name) {
    post(message, name);
}

void outbox_control(enum SepiaMessageKind kind) {
    const uint64_t position = post((struct SepiaMessage){.kind = kind}, NULL);
    if (position == not_sent) return;
    if (inbox->pauses_wait || (kind == SEPIA_RESUME && LOAD(inbox->backend_is_paused))) {
        wait_for_collector(position);
    } else if (kind == SEPIA_DETACH) {
        ring();
    }
}

// Each edge says its depth, so a lost one spoils no other task.
void outbox_begin_task(const char* name) {
    const uint64_t depth = task_depth++;
    if (depth < SEPIA_DEEPEST_TASK) post((struct SepiaMessage){.kind = SEPIA_TASK_BEGIN, .id = depth}, name);
}

void outbox_end_task(void) {
    if (task_depth == 0 || --task_depth >= SEPIA_DEEPEST_TASK) return;
    post((struct SepiaMessage){.kind = SEPIA_TASK_END, .id = task_depth}, NULL);
}

void outbox_announce_code(const void* start, uint32_t size, const char* name) {
    __atomic_store_n(&has_announced_code, true, __ATOMIC_RELAXED);
    post((struct SepiaMessage){.kind = SEPIA_CODE, .id = (uintptr_t)start, .size = size}, name);
}

// FNV-1a
uint64_t outbox_hash(uint64_t hash, const void* bytes, size_t size) {
    hash ^= 0xcbf29ce484222325;
    for (size_t index = 0; index < size; ++index)
        hash = (hash ^ ((const uint8_t*)bytes)[index]) * 0x100000001b3;
    return hash;
}
