// SPDX-License-Identifier: GPL-2.0 OR MIT
// The programs that record the target's context switches and wake-ups. They run for every task of the
// machine, the first two under the scheduler's locks.
#pragma once

#include <linux/magic.h>

#include "collector/backends/bpf/programs/python.h"
#include "collector/backends/bpf/programs/stack_copy.h"
#include "collector/backends/bpf/programs/thread_ids.h"

enum { DEEPEST_CGROUP = 32 };

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct sepia_bpf_watch));
} watch SEC(".maps");

// The address of the task that each CPU was last seen to take up, if that is watched.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} arrivals SEC(".maps");

static __always_inline struct sepia_bpf_watch* the_watch(void) {
    const __u32 only = 0;
    return bpf_map_lookup_elem(&watch, &only);
}

static __always_inline __u64* word_of(struct sepia_bpf_watch* whom, __u64 pid) {
    __u64 index = pid / 64;
    OPAQUE(index);
    return &whom->members[index % (SEPIA_BPF_MOST_PIDS / 64)];
}

static __always_inline int is_member(struct sepia_bpf_watch* whom, __u32 pid) {
    return *word_of(whom, pid) >> pid % 64 & 1;
}

// In the hierarchy that has the perf_event controller, as for the samples.
static __always_inline int is_in_cgroup(struct task_struct* task, __u64 wanted) {
    const struct css_set* set = BPF_CORE_READ(task, cgroups);
    struct cgroup_subsys_state* const* states = __builtin_preserve_access_index(&set->subsys[0]);
    const struct cgroup_subsys_state* state;
    bpf_probe_read_kernel(&state, sizeof state,
                          states + bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
#pragma nounroll
    for (int level = 0; level < DEEPEST_CGROUP && state; ++level) {
        if (BPF_CORE_READ(state, cgroup, kn, id) == wanted) return 1;
        state = BPF_CORE_READ(state, parent);
    }
    return 0;
}

// Its pid, or 0.
static __always_inline __u32 pid_if_watched(struct sepia_bpf_watch* whom, struct task_struct* task) {
    if ((task->flags & TASK_IS_KERNELS) != 0) return 0;
    const __u32 pid = pid_of(task);
    if (settings.scope == SEPIA_BPF_MEMBERS) return is_member(whom, pid) ? pid : 0;
    return settings.scope == SEPIA_BPF_EVERYONE || is_in_cgroup(task, whom->cgroup) ? pid : 0;
}

// By the time that the collector could look, the descriptor may be closed or another's.
static __always_inline void send_file(struct sepia_bpf_lane* lane, struct task_struct* task,
                                      const __u64* saved) {
    const __u64 descriptor = SEPIA_SAVED_IN_32_BITS(saved[SEPIA_SAVED_CODE_SEGMENT])
                                 ? saved[SEPIA_SAVED_FIRST_ARGUMENT_32]
                                 : saved[SEPIA_SAVED_FIRST_ARGUMENT];
    struct fdtable* table = task->files->fdt;
    if (descriptor >= table->max_fds) return;
    const struct file* file;
    bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
    if (!file) return;
    const struct inode* inode = BPF_CORE_READ(file, f_inode);
    struct sepia_bpf_file* sent = next_part(lane);
    sent->mode = BPF_CORE_READ(inode, i_mode);
    sent->anonymous_name[0] = '\0';
    if (BPF_CORE_READ(inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC) {
        bpf_probe_read_kernel_str(sent->anonymous_name, sizeof sent->anonymous_name,
                                  BPF_CORE_READ(file, f_path.dentry, d_name.name));
    }
    end_part(lane, SEPIA_BPF_FILE, sizeof *sent, 0);
}

static __always_inline void send_place(struct writer* writer, struct task_struct* task) {
    const __u64* saved = send_registers(writer->lane, task);
    if (!saved) {
        writer->record->flags |= SEPIA_BPF_IN_KERNEL;
        return;
    }
    send_file(writer->lane, task, saved);
    if (settings.wait_stack_bytes == 0) return;
    send_python(writer, task, saved);
    send_stack(writer, task, saved, settings.wait_stack_bytes);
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
    if (is_in_interrupt(waker, arguments)) writer.record->flags = SEPIA_BPF_IN_INTERRUPT;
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
