// A target's end of a channel: all that a shim needs to send records to the collector.
//
// Every function is async-signal-safe, leaves errno alone, calls nothing in libc and keeps no descriptor.
// Only sepia_wait_for_collector waits. A record that finds no room is counted as lost.
#pragma once

#include <stdbool.h>

#include "runtime/transport/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

// One a process, zero at first.
struct SepiaChannel {
    struct SepiaChannelHeader* header;  // Null until it is open.
    struct SepiaChannelShape shape;
    uint64_t cookie;
    int segment;
    bool has_waited_in_vain;
    uint32_t mapped_count;
    char* mapped[SEPIA_MOST_RINGS];       // Each ring's bytes, once this process has used it.
    int32_t residents[SEPIA_MOST_RINGS];  // The thread that last moved to each ring, by its own id, or 0.
};

// One a thread. The shim sets the ids, and zeroes the rest.
struct SepiaWriter {
    uint32_t pid;  // See SepiaRecord.
    uint32_t tid;
    bool has_ring;
    bool found_all_full;
    uint32_t ring;
    uint32_t readings;  // When it found them so.
    uint64_t last_time;
};

// A record in the making. Its ring is of no use to other threads until it is committed.
struct SepiaDraft {
    struct SepiaRecord* record;  // The payload follows.
    uint64_t position;
    uint32_t ring;
    uint32_t holder;
};

// An urgent record may take the room that others leave free.
enum SepiaUrgency { SEPIA_ORDINARY, SEPIA_URGENT };

// `address` is "SEGMENT:COOKIE", from the shim's environment variable, or null. Not for two threads at once.
bool sepia_open_channel(struct SepiaChannel* channel, const char* address);
void sepia_close_channel(struct SepiaChannel* channel);

// In the child of a fork, which then gets rings of its own. Without it records are as sound, but slower.
void sepia_leave_rings_to_parent(struct SepiaChannel* channel);

enum SepiaPidNamespace { SEPIA_COLLECTORS_NAMESPACE, SEPIA_OTHER_NAMESPACE, SEPIA_UNKNOWN_NAMESPACE };
enum SepiaPidNamespace sepia_pid_namespace(const struct SepiaChannel* channel);

// In another pid namespace, only the collector's own /proc can tell the ids that it uses. `link` is
// /proc/self or /proc/thread-self. 0 where that is another /proc.
uint32_t sepia_id_in_proc(const struct SepiaChannel* channel, const char* link);

// Finds room for `payload_bytes`, and fills in the header. False where the record is lost, or the collection
// has ended. `time` is now: the collector puts the records of all rings in order by it.
bool sepia_reserve(struct SepiaChannel* channel, struct SepiaWriter* writer, struct SepiaDraft* draft,
                   uint32_t kind, uint64_t time, uint32_t payload_bytes, enum SepiaUrgency urgency);

// `payload_bytes` may be fewer than were reserved.
void sepia_commit(struct SepiaChannel* channel, const struct SepiaDraft* draft, uint32_t payload_bytes);

// False where nobody is behind it.
bool sepia_ring_doorbell(const struct SepiaChannel* channel);

// Until it has acted on a committed record. Never for one that has gone, and once, for 3 s, for a suspended
// one.
void sepia_wait_for_collector(struct SepiaChannel* channel, const struct SepiaDraft* committed);

#ifdef __cplusplus
}
#endif
