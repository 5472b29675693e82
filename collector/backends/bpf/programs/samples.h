// SPDX-License-Identifier: GPL-2.0 OR MIT
// The program that takes a sample when a perf event overflows. It runs in an interrupt or an NMI.
#pragma once

#include "collector/backends/bpf/programs/python.h"
#include "collector/backends/bpf/programs/stack_copy.h"
#include "collector/backends/bpf/programs/thread_ids.h"

enum { LOWEST_MAPPING = 1 << 16 };

static __always_inline void send_chain(struct sepia_bpf_lane* lane, struct overflow* context, __u16 kind) {
    const long size = bpf_get_stack(context, next_part(lane), SEPIA_BPF_LONGEST_CHAIN * 8,
                                    kind == SEPIA_BPF_USER_CHAIN ? BPF_F_USER_STACK : 0);
    if (size > 0) end_part(lane, kind, size, 0);
}

// An inherited event has an id of its own, and no cookie. The collector knows the one that it opened.
static __always_inline __u64 id_of_event(struct overflow* context) {
    const struct bpf_perf_event_data_kern* whole;
    bpf_probe_read_kernel(&whole, sizeof whole, &context);  // The verifier allows no arithmetic on a context.
    const struct perf_event* event = BPF_CORE_READ(whole, event);
    const struct perf_event* opened = BPF_CORE_READ(event, parent);
    if (opened) event = opened;
    return BPF_CORE_READ(event, id);
}

// Returns 0, so that perf writes no sample of its own.
SEC("perf_event")
int sepia_sample(struct overflow* context) {
    struct writer writer;
    if (!begin_record(&writer, SEPIA_BPF_SAMPLE)) return 0;
    struct sepia_bpf_lane* lane = writer.lane;
    struct task_struct* task = bpf_get_current_task_btf();
    writer.record->pid = pid_of(task);
    writer.record->tid = tid_of(task);

    struct sepia_bpf_event* event = next_part(lane);
    event->id = id_of_event(context);
    event->period = context->period;
    event->address = context->registers[SEPIA_SAVED_INSTRUCTION_POINTER];
    end_part(lane, SEPIA_BPF_EVENT, sizeof *event, 0);
    if (!SEPIA_SAVED_IN_USER_MODE(context->registers[SEPIA_SAVED_CODE_SEGMENT])) {
        writer.record->flags =
            SEPIA_BPF_IN_KERNEL | (task->flags & TASK_IS_IN_GUEST ? SEPIA_BPF_IN_GUEST : 0);
        send_chain(lane, context, SEPIA_BPF_KERNEL_CHAIN);
    }

    const __u64* saved = send_registers(lane, task);
    if (saved) {
        // Only the chain leads off Go's system stack. To follow what is no frame pointer costs a page fault.
        const __s64 frame = saved[SEPIA_SAVED_FRAME_POINTER];
        if (frame >= LOWEST_MAPPING && (frame & 3) == 0) send_chain(lane, context, SEPIA_BPF_USER_CHAIN);
        send_python(&writer, task, saved);
        send_stack(&writer, task, saved, settings.stack_bytes);
    }
    end_record(&writer);
    return 0;
}
