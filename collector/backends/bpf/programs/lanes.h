// SPDX-License-Identifier: GPL-2.0 OR MIT
// Writing records. BPF's own ring has one lock for all CPUs, which an NMI may not wait for, and wants a
// record's size beforehand. So the rings are arrays that the collector maps, and BPF's is only the doorbell.
#pragma once

#include "collector/backends/bpf/programs/kernel.h"
#include "collector/backends/bpf/programs/layout.h"

enum {
    LANES_TRIED = 4,
    ROOM_BEFORE_STACK = 3 * 1024,  // For a record with every part but the stack's pages.
};

const volatile struct sepia_bpf_settings settings = {};

// The collector sets the sizes of these two.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
} lanes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
} shadows SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SEPIA_BPF_PAGE);
} doorbell SEC(".maps");

struct writer {
    __u32 index;
    struct sepia_bpf_lane* lane;
    struct sepia_bpf_record* record;
};

static __always_inline void* in_ring(struct sepia_bpf_lane* lane, __u64 position) {
    return (char*)(lane + 1) + (position & (settings.ring_bytes - 1) & ~7ULL);
}

static __always_inline int has_room(struct sepia_bpf_lane* lane, __u64 bytes, __u64 room) {
    return SEPIA_BPF_PART_AT(lane->cursor) + bytes - *(volatile __u64*)&lane->tail <= room;
}

static __always_inline void count_loss(__u32 index, __u8 kind) {
    struct sepia_bpf_lane* lane = bpf_map_lookup_elem(&lanes, &index);
    if (!lane || kind == SEPIA_BPF_TURN) return;
    __sync_fetch_and_add(kind == SEPIA_BPF_SAMPLE     ? &lane->lost_samples
                         : kind == SEPIA_BPF_TRANSFER ? &lane->lost_calls
                                                      : &lane->lost_switches,
                         1);
}

// The index of the lane that it took, or -1. A CPU's own is taken only by a program that this one
// interrupted, or where there are fewer lanes than CPUs.
__noinline int take_lane(__u32 cpu) {
    for (__u32 attempt = 0; attempt < LANES_TRIED; ++attempt) {
        const __u32 index = (cpu + attempt) % settings.lanes;
        struct sepia_bpf_lane* lane = bpf_map_lookup_elem(&lanes, &index);
        if (lane && __sync_lock_test_and_set(&lane->is_taken, 1) == 0) return index;
    }
    return -1;
}

// The collector must find all that a store publishes, and so must the next writer. x86 keeps stores in order.
static __always_inline void publish(__u64* place, __u64 value) {
    asm volatile("" ::: "memory");
    *(volatile __u64*)place = value;
}

// Returns 0, and counts the loss, where there is no room. The clock is read with the lane in hand, so a
// lane's records are in order of time.
static __always_inline int begin_record(struct writer* writer, __u8 kind) {
    const __u32 cpu = bpf_get_smp_processor_id();
    writer->index = take_lane(cpu);
    struct sepia_bpf_lane* lane = writer->lane = bpf_map_lookup_elem(&lanes, &writer->index);
    if (!lane) {
        count_loss(0, kind);
        return 0;
    }
    lane->cursor = lane->head;
    lane->has_overflowed = 0;
    // A flood of calls must leave room for stacks.
    const __u32 room = kind == SEPIA_BPF_SAMPLE     ? settings.room_for_stacks
                       : kind >= SEPIA_BPF_TRANSFER ? settings.ring_bytes / 2
                                                    : settings.ring_bytes;
    if (!has_room(lane, ROOM_BEFORE_STACK, room)) {
        publish(&lane->is_taken, 0);
        count_loss(writer->index, kind);
        return 0;
    }
    writer->record = in_ring(lane, lane->cursor);
    *writer->record = (struct sepia_bpf_record){.kind = kind, .cpu = cpu, .time = bpf_ktime_get_ns()};
    lane->cursor += sizeof(struct sepia_bpf_record);
    return 1;
}

// Where the next part's bytes go. They count once `end_part` is called.
static __always_inline void* next_part(struct sepia_bpf_lane* lane) {
    return (struct sepia_bpf_part*)in_ring(lane, SEPIA_BPF_PART_AT(lane->cursor)) + 1;
}

static __always_inline void end_part(struct sepia_bpf_lane* lane, __u16 kind, __u16 size, __u32 offset) {
    const __u64 position = SEPIA_BPF_PART_AT(lane->cursor);
    *(struct sepia_bpf_part*)in_ring(lane, position) = (struct sepia_bpf_part){kind, size, offset};
    lane->cursor = position + sizeof(struct sepia_bpf_part) + size;
}

static __always_inline void end_record(struct writer* writer) {
    struct sepia_bpf_lane* lane = writer->lane;
    const __u64 length = lane->cursor - lane->head;
    writer->record->length = length;
    if (lane->has_overflowed) writer->record->flags |= SEPIA_BPF_OVERFLOWED;
    lane->work += length;
    publish(&lane->head, lane->cursor);
    const int wakes = lane->work >= *(volatile __u64*)&lane->wake_at;
    if (wakes) lane->wake_at = ~0ULL;
    publish(&lane->is_taken, 0);
    __u64 nothing = 0;
    if (wakes && bpf_ringbuf_output(&doorbell, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP) != 0)
        lane->wake_at = 0;  // The next record tries again.
}
