// SPDX-License-Identifier: GPL-2.0 OR MIT
// The program that sends a new program's arguments before its first instruction. It runs for every exec of
// the machine, in the task itself. Unless the target was launched, it cannot tell who belongs to it: the
// collector keeps those of the processes that perf's records tell of.
#pragma once

#include "collector/backends/bpf/programs/exec_layout.h"
#include "collector/backends/bpf/programs/thread_ids.h"

// Not a lane: a sample that found its lane taken by this program might be lost.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SEPIA_BPF_EXEC_RING);
} execs SEC(".maps");

// `room` must be a constant. It wakes nobody, as perf's record of the exec or of a mapping does that.
static __always_inline void send_arguments(__u32 pid, __u64 start, __u64 size, const __u64 room) {
    struct sepia_bpf_exec* record = bpf_ringbuf_reserve(&execs, sizeof *record + room, 0);
    if (!record) return;
    *record = (struct sepia_bpf_exec){
        .time = bpf_ktime_get_ns(), .size = size, .pid = pid, .user = bpf_get_current_uid_gid()};
    char* words = (char*)(record + 1);
    long error = 0;
    OPAQUE(size);
    if (size <= room) {
        error = bpf_probe_read_user(words, size, (const void*)start);
    } else {
        error = bpf_probe_read_user(words, room / 2, (const void*)start) |
                bpf_probe_read_user(words + room / 2, room / 2, (const void*)(start + size - room / 2));
    }
    if (error != 0) record->size = 0;
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

// Beyond this depth, a task is taken for a descendant.
enum { DEEPEST_FAMILY = 16 };

static __always_inline int descends_from(struct task_struct* task, __u32 ancestor) {
#pragma nounroll
    for (int level = 0; level < DEEPEST_FAMILY; ++level) {
        task = task->real_parent;
        const __u32 pid = pid_of(task);
        if (pid == ancestor || pid == 0) return pid != 0;
    }
    return 1;
}

SEC("raw_tp/sched_process_exec")
int sepia_exec(void* context) {
    (void)context;
    struct task_struct* task = bpf_get_current_task_btf();
    const __u32 pid = pid_of(task);
    const __u64 start = task->mm->arg_start;
    const __u64 size = task->mm->arg_end - start;
    if (pid == 0 || (settings.ancestor != 0 && !descends_from(task, settings.ancestor))) return 0;
    if (size <= SEPIA_BPF_SHORT_ARGUMENTS) {
        send_arguments(pid, start, size, SEPIA_BPF_SHORT_ARGUMENTS);
    } else {
        send_arguments(pid, start, size, SEPIA_BPF_LONG_ARGUMENTS);
    }
    return 0;
}
