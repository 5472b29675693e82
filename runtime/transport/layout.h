// A channel: the System V shared memory through which one shim's records leave the targets. C and C++.
// It needs no descriptor in a target, and vanishes with its last user even if the collector is killed.
//
//     SepiaChannelHeader | SepiaRing, for each ring | the shim's settings | each ring's bytes
//
// A target maps all before the rings' bytes, and of those only the rings that it writes.
#pragma once

#include <stdint.h>

// The abstract name of a datagram socket that only wakes the collector. The cookie follows, in decimal.
#define SEPIA_DOORBELL "sepia-channel-"

// In SepiaRing.writer, for a thread whose id the collector would not understand.
#define SEPIA_UNKNOWN_WRITER UINT32_MAX

enum {
    SEPIA_CHANNEL_VERSION = 2,  // Of this file, and of every shim's records and settings.
    SEPIA_MOST_RINGS = 2048,
    SEPIA_RECORD_ALIGNMENT = 8,
};

// Followed by its payload. It never wraps around its ring's end.
struct SepiaRecord {
    uint32_t bytes;  // With this header. 0 stands alone, and says that the next is at the ring's start.
    uint32_t kind;   // The shim's own.
    uint32_t pid;    // As the collector knows it; 0 where the process cannot tell.
    uint32_t tid;
    uint64_t time;  // CLOCK_MONOTONIC, in nanoseconds. Rises strictly within a thread.
};

// Positions count bytes from the start, and never wrap. Each side writes to a cache line of its own.
struct SepiaRing {
    // The thread that is in the middle of a record, or 0. As a ring is held no longer than that, none has to
    // be given back at an exit or an exec, and any number of threads can make do with a few.
    __attribute__((aligned(64))) uint32_t writer;
    uint64_t head;  // The records before it are whole.

    __attribute__((aligned(64))) uint64_t tail;  // The bytes before it are free,
    uint64_t acknowledged;                       // and the collector has acted on the records before this.
};

// Never changes. Each side keeps a copy, as any target can write to the shared one.
struct SepiaChannelShape {
    uint32_t header_bytes;  // Up to the first ring's bytes. Whole pages.
    uint32_t ring_count;
    uint32_t ring_bytes;         // A power of two, and whole pages.
    uint32_t urgent_bytes;       // Of each ring, which only urgent records may fill.
    uint32_t rings_per_process;  // With more threads than this, a process shares rings until they are full.
    uint32_t has_doorbell;
};

struct SepiaChannelHeader {
    uint64_t cookie;  // Tells this segment from a later one with the same id.
    uint32_t version;
    uint32_t has_ended;
    struct SepiaChannelShape shape;
    uint64_t pid_namespace;  // The inode of the collector's.
    uint64_t proc_device;    // Of the collector's /proc.

    __attribute__((aligned(64))) uint64_t lost;  // Records.
    uint32_t next_ring;                          // Deals the rings out in turn.
    uint32_t readings;                           // Rises whenever the collector has made room.
    uint32_t acknowledgements;                   // A futex.
};

static inline struct SepiaRing* sepia_ring(struct SepiaChannelHeader* header, uint32_t index) {
    return (struct SepiaRing*)(header + 1) + index;
}

static inline void* sepia_settings(struct SepiaChannelHeader* header, uint32_t ring_count) {
    return sepia_ring(header, ring_count);
}

// Where a ring's bytes start in the segment. For `ring_count`, the segment's size.
static inline uint64_t sepia_ring_offset(const struct SepiaChannelShape* shape, uint32_t index) {
    return shape->header_bytes + (uint64_t)index * shape->ring_bytes;
}

static inline uint64_t sepia_record_stride(uint64_t bytes) {
    return (bytes + SEPIA_RECORD_ALIGNMENT - 1) & ~(uint64_t)(SEPIA_RECORD_ALIGNMENT - 1);
}
