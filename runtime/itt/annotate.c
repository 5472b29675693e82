// The one function that sepia.h calls.
#include <string.h>

#include "runtime/itt/outbox.h"
#include "runtime/sepia.h"

static void send_frame_edge(enum SepiaMessageKind kind, const char* name) {
    if (name == NULL) name = "";
    outbox_send((struct SepiaMessage){.kind = kind, .id = outbox_hash(0, name, strlen(name))}, name);
}

// Programs keep the header that they were built with, so a call's number never changes its meaning.
EXPORTED void sepia_annotate(int call, const char* name, const void* start, size_t size) {
    if (!outbox_open()) return;
    switch (call) {
        case SEPIA_CALL_PAUSE:
            return outbox_control(SEPIA_PAUSE);
        case SEPIA_CALL_RESUME:
            return outbox_control(SEPIA_RESUME);
        case SEPIA_CALL_DETACH:
            return outbox_control(SEPIA_DETACH);
        case SEPIA_CALL_TASK_BEGIN:
            return outbox_begin_task(name);
        case SEPIA_CALL_TASK_END:
            return outbox_end_task();
        case SEPIA_CALL_FRAME_BEGIN:
            return send_frame_edge(SEPIA_FRAME_BEGIN, name);
        case SEPIA_CALL_FRAME_END:
            return send_frame_edge(SEPIA_FRAME_END, name);
        case SEPIA_CALL_NAME_THREAD:
            return outbox_send((struct SepiaMessage){.kind = SEPIA_THREAD_NAME}, name);
        case SEPIA_CALL_MARK:
            return outbox_send((struct SepiaMessage){.kind = SEPIA_MARK}, name);
        case SEPIA_CALL_NAME_CODE:
            return outbox_announce_code(start, size < UINT32_MAX ? (uint32_t)size : UINT32_MAX, name);
        default:
            return;
    }
}
