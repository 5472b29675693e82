#include "runtime/itt/outbox.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>

#include "runtime/transport/channel.h"
#include "runtime/transport/system.h"

struct Thread {
    struct SepiaWriter writer;
    uint64_t task_depth;
};

static pthread_once_t opening = PTHREAD_ONCE_INIT;
static struct SepiaChannel channel;
static const struct SepiaInboxSettings* settings;  // Null where nobody listens.
static uint32_t own_pid;
static bool has_announced_code;
static __thread struct Thread thread;

// Through libc, which needs no system call for it.
uint64_t outbox_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool post(struct SepiaMessage message, const char* name, struct SepiaDraft* draft) {
    if (settings == NULL) return false;
    struct SepiaWriter* writer = &thread.writer;
    if (writer->tid == 0) *writer = (struct SepiaWriter){.pid = own_pid, .tid = (uint32_t)SYSTEM(gettid, 0)};
    const size_t name_bytes = name != NULL ? strnlen(name, SEPIA_LONGEST_NAME) : 0;
    const uint32_t bytes = (uint32_t)(sizeof(struct SepiaMessageBody) + name_bytes);
    const enum SepiaUrgency urgency = message.kind < SEPIA_PAUSE ? SEPIA_ORDINARY : SEPIA_URGENT;
    if (!sepia_reserve(&channel, writer, draft, message.kind, outbox_now(), bytes, urgency)) return false;

    struct SepiaMessageBody* body = (struct SepiaMessageBody*)(draft->record + 1);
    *body = (struct SepiaMessageBody){message.id, message.kind == SEPIA_CODE ? message.size : message.time};
    if (name_bytes != 0) memcpy(body + 1, name, name_bytes);
    sepia_commit(&channel, draft, bytes);
    return true;
}

static bool is_backend_paused(void) {
    return __atomic_load_n(&settings->backend_is_paused, __ATOMIC_ACQUIRE) != 0;
}

static void learn_own_pid(void) {
    own_pid = sepia_pid_namespace(&channel) == SEPIA_OTHER_NAMESPACE ? 0 : (uint32_t)SYSTEM(getpid, 0);
}

static void start_afresh_in_child(void) {
    const uint32_t parent = own_pid;
    learn_own_pid();
    sepia_leave_rings_to_parent(&channel);
    thread = (struct Thread){0};
    if (has_announced_code)
        outbox_send((struct SepiaMessage){.kind = SEPIA_INHERITED_CODE, .id = parent}, NULL);
}

static void make_contact(void) {
    if (!sepia_open_channel(&channel, secure_getenv(SEPIA_INBOX_VARIABLE))) return;
    const int saved_errno = errno;
    settings = sepia_settings(channel.header, channel.shape.ring_count);
    learn_own_pid();
    pthread_atfork(NULL, NULL, start_afresh_in_child);
    const char* program = (const char*)getauxval(AT_EXECFN);
    struct SepiaDraft hello;
    if (post((struct SepiaMessage){.kind = SEPIA_HELLO}, program != NULL ? basename(program) : NULL,
             &hello) &&
        is_backend_paused() && !settings->pauses_wait) {
        sepia_wait_for_collector(&channel, &hello);
    }
    errno = saved_errno;
}

bool outbox_open(void) {
    pthread_once(&opening, make_contact);
    return settings != NULL;
}

void outbox_send(struct SepiaMessage message, const char* name) {
    struct SepiaDraft draft;
    post(message, name, &draft);
}

void outbox_control(enum SepiaMessageKind kind) {
    struct SepiaDraft sent;
    if (!post((struct SepiaMessage){.kind = kind}, NULL, &sent)) return;
    if (settings->pauses_wait || (kind == SEPIA_RESUME && is_backend_paused())) {
        sepia_wait_for_collector(&channel, &sent);
    } else if (kind == SEPIA_DETACH) {
        sepia_ring_doorbell(&channel);
    }
}

// Each edge says its depth, so a lost one spoils no other task.
void outbox_begin_task(const char* name) {
    const uint64_t depth = thread.task_depth++;
    if (depth < SEPIA_DEEPEST_TASK)
        outbox_send((struct SepiaMessage){.kind = SEPIA_TASK_BEGIN, .id = depth}, name);
}

void outbox_end_task(void) {
    if (thread.task_depth == 0 || --thread.task_depth >= SEPIA_DEEPEST_TASK) return;
    outbox_send((struct SepiaMessage){.kind = SEPIA_TASK_END, .id = thread.task_depth}, NULL);
}

void outbox_announce_code(const void* start, uint32_t size, const char* name) {
    __atomic_store_n(&has_announced_code, true, __ATOMIC_RELAXED);
    outbox_send((struct SepiaMessage){.kind = SEPIA_CODE, .id = (uintptr_t)start, .size = size}, name);
}

// FNV-1a
uint64_t outbox_hash(uint64_t hash, const void* bytes, size_t size) {
    hash ^= 0xcbf29ce484222325;
    for (size_t index = 0; index < size; ++index)
        hash = (hash ^ ((const uint8_t*)bytes)[index]) * 0x100000001b3;
    return hash;
}
