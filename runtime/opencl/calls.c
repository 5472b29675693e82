// Records a call: before the driver sees it, so that one which never returns is known, and again after.
#include <string.h>

#include "runtime/opencl/layer.h"
#include "runtime/transport/system.h"

static uint64_t last_id;

// These may take the room that stacks must leave free.
bool send_small(uint32_t kind, uint64_t now, const void* payload, uint32_t bytes) {
    struct SepiaDraft draft;
    void* room = sepia_begin_record(&draft, kind, now, bytes, SEPIA_URGENT);
    if (room == NULL) return false;
    copy_bytes(room, payload, bytes);
    sepia_commit(&sepia_guest.channel, &draft, bytes);
    return true;
}

void begin_call(struct Call* call, cl_command_queue queue) {
    if (!is_tracing()) return;
    call->queue = queue != NULL ? announced_queue(queue) : NULL;
    const struct SepiaOpenclCall head = {.id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED),
                                         .queue = call->queue != NULL ? call->queue->number : 0,
                                         .amount = call->amount,
                                         .unmapped = (uint64_t)call->unmapped,
                                         .kind = call->kind,
                                         .blocks = call->blocks};
    const uint32_t bytes = (uint32_t)(sizeof head + strnlen(call->name, SEPIA_OPENCL_LONGEST_NAME));
    char record[bytes];  // No longer than it must be, since it is copied again with the stack.
    copy_bytes(record, &head, sizeof head);
    copy_bytes(record + sizeof head, call->name, bytes - sizeof head);
    const uint64_t now = sepia_now();
    if (sepia_send_with_stack(SEPIA_OPENCL_CALL, now, record, bytes) ||
        send_small(SEPIA_OPENCL_BARE_CALL, now, record, bytes)) {
        call->id = head.id;
        call->began = sepia_now();
    } else {
        struct SepiaOpenclSettings* settings = sepia_own_settings();
        __atomic_add_fetch(&settings->lost_calls, 1, __ATOMIC_RELAXED);
    }
}

cl_event* begin_command(struct Call* call, cl_command_queue queue, cl_event* wanted) {
    begin_call(call, queue);
    if (call->id == 0 || call->queue == NULL) return wanted;
    return call->event = wanted != NULL ? wanted : &call->own_event;
}

cl_int end_call(struct Call* call, cl_int status) {
    if (call->id != 0) {
        const uint64_t now = sepia_now();
        const struct SepiaOpenclReturn record = {call->id, call->began, (uint64_t)call->mapped, status};
        send_small(SEPIA_OPENCL_RETURN, now, &record, sizeof record);
        if (call->event != NULL && status == CL_SUCCESS) {
            if (call->event != &call->own_event) next.clRetainEvent(*call->event);
            watch_command(call->queue, *call->event, call->id, now);
        } else if (call->own_event != NULL) {
            // A blocking command whose forerunner failed may have one all the same.
            next.clReleaseEvent(call->own_event);
        }
    }
    // Also in a pause, for those from before it.
    if (call->blocks) collect_ended(call->queue, GLANCE);
    return status;
}
