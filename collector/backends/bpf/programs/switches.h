// SPDX-License-Identifier: GPL-2.0 OR MIT
// The programs that record the target's context switches and wake-ups. They run for every task of the
// machine, the first two under the scheduler's locks.
#pragma once

#include "collector/backends/bpf/programs/files.h"
#include "collector/backends/bpf/programs/python.h"
#include "collector/backends/bpf/programs/stack_copy.h"
#include "collector/backends/bpf/programs/watch.h"

enum { PENDING_KILL = 1 << (9 - 1), BYTES_OF_WORDS = 16 };

// The address of the task that each CPU was last seen to take up, if that is watched.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} arrivals SEC(".maps");

static __always_inline void send_argument(struct writer* writer, const __u64* saved) {
    __u64 argument = saved[SEPIA_SAVED_FIRST_ARGUMENT];
    __u8 traits = traits_of_call(saved[SEPIA_SAVED_CALL]);
    if (SEPIA_SAVED_IN_32_BITS(saved[SEPIA_SAVED_CODE_SEGMENT])) {
        // Its calls have other numbers, so the collector says whether this is a descriptor.
        argument = (__u32)saved[SEPIA_SAVED_FIRST_ARGUMENT_32];
        traits = SEPIA_BPF_TAKES_FILE;
    }
    if ((traits & SEPIA_BPF_TAKES_ADDRESS) != 0) {
        __u32* words = next_part(writer->lane);
        if (bpf_probe_read_user(words, BYTES_OF_WORDS, (const void*)argument) != 0) return;
        end_part(writer->lane, SEPIA_BPF_WORDS, BYTES_OF_WORDS, 0);
        argument = words[0];
    }
    if ((traits & (SEPIA_BPF_TAKES_FILE | SEPIA_BPF_POLLS)) != 0) send_file(writer->index, argument);
}

static __always_inline void send_frames(struct writer* writer, struct task_struct* task, const __u64* saved) {
    if (settings.wait_stack_bytes == 0) return;
    send_python(writer, task, saved);
    send_stack(writer, task, saved, settings.wait_stack_bytes);
}

static __always_inline void send_place(struct writer* writer, struct task_struct* task) {
    const __u64* saved = send_registers(writer->lane, task);
    if (!saved) {
        writer->record->flags |= SEPIA_BPF_IN_KERNEL;
        return;
    }
    send_argument(writer, saved);
    send_frames(writer, task, saved);
}

struct switch_arguments {
    __u64 is_preempted;
    struct task_struct* leaving;
    struct task_struct* arriving;
};

// The thread that leaves is still the current one, with its memory.
SEC("tp_btf/sched_switch")
int sepia_switch(struct switch_arguments* arguments) {
    struct sepia_bpf_watch* whom = the_watch();
    const __u32 only = 0;
    __u64* arrived = bpf_map_lookup_elem(&arrivals, &only);
    if (!whom || !arrived) return 0;
    const __u64 expected = *arrived;
    *arrived = 0;
    if (!whom->is_on) return 0;
    // A kernel may pass over a program without counting that. The thread would then seem to run on.
    if (expected != 0 && expected != bpf_get_current_task()) count_loss(0, SEPIA_BPF_SWITCH);
    struct task_struct* task = bpf_get_current_task_btf();
    // The verifier then follows one path, and not one for each outcome.
    volatile __u32 pids[2] = {pid_if_watched(whom, task), pid_if_watched(whom, arguments->arriving)};
    if (pids[1] != 0) *arrived = (__u64)arguments->arriving;
    struct writer writer;
    if ((pids[0] | pids[1]) == 0 || !begin_record(&writer, SEPIA_BPF_SWITCH)) return 0;
    struct sepia_bpf_record* record = writer.record;
    record->pid = pids[0];
    record->other_pid = pids[1];
    if (record->pid != 0) record->tid = tid_of(task);
    if (record->other_pid != 0) record->other_tid = tid_of(arguments->arriving);

    const __u32 state = task->__state;
    if (record->pid != 0 && (__u8)arguments->is_preempted == 0 && state != 0) {
        record->flags = SEPIA_BPF_BLOCKS | (state & STATE_STOPPED_OR_TRACED ? SEPIA_BPF_STOPS : 0);
        struct thread_slot* slot = slot_of(task);
        if (slot) slot->blocked_at = record->time;
        if (has_room(writer.lane, ROOM_BEFORE_STACK, settings.room_for_stacks)) send_place(&writer, task);
    }
    end_record(&writer);
    return 0;
}

// The kernel's own count of that has had a different home in nearly every version. An interrupt runs on a
// stack of its own, unless it came in user mode, and then the thread is in no system call.
static __always_inline int is_in_interrupt(struct task_struct* task, const void* on_this_stack) {
    __u64 places[3] = {(__u64)task->stack, (__u64)on_this_stack, bpf_task_pt_regs(task)};
    bpf_probe_read_kernel(places, sizeof places, places);  // As numbers, which the verifier lets us compare.
    if (task->pid == 0 || places[1] < places[0] || places[1] > places[2]) return 1;
    if ((task->flags & (TASK_IS_KERNELS | TASK_IS_EXITING)) != 0) return 0;
    __s64 call;
    bpf_probe_read_kernel(&call, sizeof call, (const __u64*)places[2] + SEPIA_SAVED_CALL);
    return call == -1;
}

SEC("tp_btf/sched_waking")
int sepia_wakeup(struct task_struct** arguments) {
    struct sepia_bpf_watch* whom = the_watch();
    if (!whom || !whom->is_on) return 0;
    struct task_struct* woken = arguments[0];
    volatile __u32 pid = pid_if_watched(whom, woken);
    struct writer writer;
    if (pid == 0 || !begin_record(&writer, SEPIA_BPF_WAKEUP)) return 0;
    struct task_struct* waker = bpf_get_current_task_btf();
    writer.record->pid = pid;
    writer.record->tid = tid_of(woken);
    writer.record->other_pid = pid_of(waker);
    writer.record->other_tid = tid_of(waker);
    const struct thread_slot* slot = slot_of(woken);
    if ((woken->pending.signal.sig[0] & PENDING_KILL) != 0) {
        writer.record->flags = SEPIA_BPF_KILLS;
    } else if (is_in_interrupt(waker, arguments)) {
        writer.record->flags = SEPIA_BPF_IN_INTERRUPT;
    } else if (slot && slot->blocked_at + SEPIA_BPF_LONG_WAIT <= writer.record->time &&
               has_room(writer.lane, ROOM_BEFORE_STACK, settings.room_for_stacks) &&
               pid_if_watched(whom, waker) != 0) {
        const __u64* saved = send_registers(writer.lane, waker);
        if (saved) send_frames(&writer, waker, saved);
    }
    end_record(&writer);
    return 0;
}

// Every new process has its bit set or cleared, so one that gets a dead member's pid is no member.
SEC("tp_btf/sched_process_fork")
int sepia_fork(struct task_struct** arguments) {
    struct sepia_bpf_watch* whom = the_watch();
    const __u32 child = pid_of(arguments[1]);
    const __u32 parent = pid_of(arguments[0]);
    if (!whom || child == 0 || child == parent) return 0;
    if (is_member(whom, parent)) {
        __sync_fetch_and_or(word_of(whom, child), 1ULL << child % 64);
    } else {
        __sync_fetch_and_and(word_of(whom, child), ~(1ULL << child % 64));
    }
    return 0;
}
