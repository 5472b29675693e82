// SPDX-License-Identifier: GPL-2.0 OR MIT
// Whose waits are followed, and what the programs remember of each thread.
#pragma once

#include "collector/backends/bpf/programs/thread_ids.h"

enum { DEEPEST_CGROUP = 32, THREAD_SLOTS = 1 << 14 };

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct sepia_bpf_watch));
} watch SEC(".maps");

// Threads may share a slot. They then have each other's times, which `caller` shows where it matters.
struct thread_slot {
    __u64 caller;
    __u64 called_at;
    __u64 blocked_at;
    __u64 turned_at;
    __u64 unused[4];  // The next thread may be on another CPU.
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, THREAD_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct thread_slot));
} thread_slots SEC(".maps");

static __always_inline struct thread_slot* slot_of(struct task_struct* task) {
    const __u32 index = (__u32)task->pid % THREAD_SLOTS;
    return bpf_map_lookup_elem(&thread_slots, &index);
}

// As the settings have them; none for a number that is no call.
static __always_inline __u8 traits_of_call(__u64 number) {
    OPAQUE(number);
    return number < SEPIA_BPF_MOST_CALLS ? settings.calls[number] : 0;
}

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
