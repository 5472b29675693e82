// The settings and records of the channel through which an instrumented target speaks. C and C++.
#pragma once

#include <stdint.h>

// Holds the channel's address.
#define SEPIA_INBOX_VARIABLE "SEPIA_INBOX"

enum {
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
    // These are urgent.
    SEPIA_PAUSE,
    SEPIA_RESUME,
    SEPIA_DETACH,
};

// A record's payload. Its name follows, with no final zero.
struct SepiaMessageBody {
    uint64_t id;
    uint64_t
        size_or_time;  // The size of code. For other kinds, 0 or when it happened, if before it was sent.
};

struct SepiaInboxSettings {
    uint32_t backend_is_paused;  // Then a new client waits for its hello to be acknowledged.
    uint32_t pauses_wait;        // So do pause and resume, where there are counters to stop.
};
