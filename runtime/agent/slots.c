// Takes and publishes slots without ever waiting, so that neither side's death can hold up the other.
#include <sys/prctl.h>

#include "runtime/agent/agent.h"

// The lowest free one, so that few pages are ever touched.
struct SepiaWireSlot* claim_slot(enum SepiaWireKind kind) {
    struct SepiaWireArea* area = process.area;
    for (uint32_t index = 0; index < area->slot_count; ++index) {
        int32_t state = __atomic_load_n(&area->states[index], __ATOMIC_RELAXED);
        if (state != SEPIA_WIRE_FREE ||
            !__atomic_compare_exchange_n(&area->states[index], &state, (int32_t)thread.tid, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            continue;
        }
        struct SepiaWireSlot* slot = sepia_wire_slot(area, area->slot_bytes, index);
        slot->kind = kind;
        slot->payload_bytes = 0;
        slot->pid = process.pid;
        slot->tid = thread.tid;
        slot->image = process.image;
        slot->time = read_clock(CLOCK_MONOTONIC);
        copy_bytes(slot->process_name, process.name, sizeof process.name);
        SYSTEM(prctl, PR_GET_NAME, slot->thread_name);
        return slot;
    }
    return NULL;
}

void publish_slot(struct SepiaWireSlot* slot) {
    struct SepiaWireArea* area = process.area;
    const uint64_t index = (uint64_t)((char*)slot - (char*)(area + 1)) / area->slot_bytes;
    __atomic_store_n(&area->states[index], SEPIA_WIRE_READY, __ATOMIC_RELEASE);
}
