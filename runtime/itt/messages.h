// What an instrumented target and the collector share: a ring of messages in System V shared memory, which
// any number of processes write without a lock, and a datagram socket that only wakes the collector.
#pragma once

#include <stdint.h>

// Holds "SEGMENT:COOKIE". The socket's abstract name is SEPIA_DOORBELL followed by the cookie.
#define SEPIA_INBOX_VARIABLE "SEPIA_INBOX"
#define SEPIA_DOORBELL "sepia-inbox-"

enum {
    SEPIA_INBOX_VERSION = 1,
    SEPIA_INBOX_CELLS = 1 << 18,
    SEPIA_CELL_BYTES = 56,
    SEPIA_LONGEST_NAME = 1024,
    SEPIA_DEEPEST_TASK = 256,
};

enum SepiaMessageKind {
    // In the order of the collector's AnnotationRecord::Kind, which describes them.
    SEPIA_TASK_BEGIN,
    SEPIA_TASK_END,
    SEPIA_LOOSE_TASK_BEGIN,
    SEPIA_LOOSE_TASK_END,
    SEPIA_FRAME_BEGIN,
    SEPIA_FRAME_END,
    SEPIA_REGION_BEGIN,
    SEPIA_REGION_END,
    SEPIA_THREAD_NAME,
    SEPIA_HELLO,
    SEPIA_CODE,
    SEPIA_INHERITED_CODE,
    SEPIA_MARK,
    // These may fill the ring, while the others leave a part of it free.
    SEPIA_PAUSE,
    SEPIA_RESUME,
    SEPIA_DETACH,
};

// Its name follows it, through as many cells as the two need.
struct SepiaMessage {
    uint64_t time;  // CLOCK_MONOTONIC
    uint64_t id;
    uint32_t size;
    uint32_t pid;  // 0 in another pid namespace than the collector's.
    uint32_t tid;
    uint16_t kind;
    uint16_t name_bytes;
};

struct SepiaCell {
    uint64_t stamp;  // Once a message that starts here is whole: the cell's position plus one.
    char bytes[SEPIA_CELL_BYTES];
};

// Positions count cells from the start, and never wrap.
struct SepiaInbox {
    uint64_t cookie;
    uint64_t pid_namespace;  // The inode of the collector's.
    uint32_t version;
    uint32_t has_ended;
    uint32_t backend_is_paused;  // Then a new client waits for its hello to be acknowledged.
    uint32_t pauses_wait;        // So do pause and resume, where there are counters to stop.
    uint64_t acknowledged;       // The collector has acted on all before this position,
    uint64_t tail;               // and the cells before this one are free.
    __attribute__((aligned(64))) uint64_t head;
    uint64_t lost;
    __attribute__((aligned(64))) struct SepiaCell cells[SEPIA_INBOX_CELLS];
};

static inline uint32_t sepia_cells_for(uint32_t name_bytes) {
    return (uint32_t)(sizeof(struct SepiaMessage) + name_bytes + SEPIA_CELL_BYTES - 1) / SEPIA_CELL_BYTES;
}
