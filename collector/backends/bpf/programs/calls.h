// SPDX-License-Identifier: GPL-2.0 OR MIT
// The programs that time the target's reads and writes, and see its event loops turn. They run at every
// system call of the machine, and so first ask whether it is one of those.
#pragma once

#include "collector/backends/bpf/programs/files.h"
#include "collector/backends/bpf/programs/watch.h"

enum { BETWEEN_TURNS = 250000 };  // In nanoseconds. A loop that spins would otherwise fill the ring.

struct call_arguments {
    const __u64* saved;
    long value;  // The call's number on the way in, and its result on the way out.
};

SEC("tp_btf/sys_enter")
int sepia_call(struct call_arguments* arguments) {
    if ((traits_of_call(arguments->value) & SEPIA_BPF_IS_TIMED) == 0) return 0;
    struct sepia_bpf_watch* whom = the_watch();
    struct task_struct* task = bpf_get_current_task_btf();
    struct thread_slot* slot = slot_of(task);
    if (!whom || !slot || !whom->is_on || pid_if_watched(whom, task) == 0) return 0;
    slot->caller = task->pid;
    slot->called_at = bpf_ktime_get_ns();
    return 0;
}

SEC("tp_btf/sys_exit")
int sepia_return(struct call_arguments* arguments) {
    const __u64* saved = arguments->saved;
    const __u8 traits = traits_of_call(saved[SEPIA_SAVED_CALL]);
    if ((traits & (SEPIA_BPF_IS_TIMED | SEPIA_BPF_AWAITS_EVENTS)) == 0) return 0;
    struct sepia_bpf_watch* whom = the_watch();
    struct task_struct* task = bpf_get_current_task_btf();
    struct thread_slot* slot = slot_of(task);
    if (!whom || !slot || !whom->is_on) return 0;
    volatile __u32 pid = pid_if_watched(whom, task);
    if (pid == 0) return 0;
    __u64 segment;
    bpf_probe_read_kernel(&segment, sizeof segment, saved + SEPIA_SAVED_CODE_SEGMENT);
    if (SEPIA_SAVED_IN_32_BITS(segment)) return 0;

    struct writer writer;
    if ((traits & SEPIA_BPF_AWAITS_EVENTS) != 0) {
        if (bpf_ktime_get_ns() < slot->turned_at + BETWEEN_TURNS || !begin_record(&writer, SEPIA_BPF_TURN))
            return 0;
        slot->turned_at = writer.record->time;
    } else {
        if (!begin_record(&writer, SEPIA_BPF_TRANSFER)) return 0;
        struct sepia_bpf_call* call = next_part(writer.lane);
        call->length = slot->caller == (__u64)task->pid ? writer.record->time - slot->called_at : 0;
        call->bytes = (traits & SEPIA_BPF_GIVES_BYTES) != 0 && arguments->value > 0 ? arguments->value : 0;
        call->is_write = traits & SEPIA_BPF_IS_WRITE;
        slot->caller = 0;
        end_part(writer.lane, SEPIA_BPF_CALL, sizeof *call, 0);
        send_file(writer.index, saved[SEPIA_SAVED_FIRST_ARGUMENT]);
    }
    writer.record->pid = pid;
    writer.record->tid = tid_of(task);
    end_record(&writer);
    return 0;
}
