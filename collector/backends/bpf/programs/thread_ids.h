// SPDX-License-Identifier: GPL-2.0 OR MIT
// A task's ids as the collector's pid namespace has them, which is how perf's records name it.
#pragma once

#include "collector/backends/bpf/programs/lanes.h"

enum { DEEPEST_NAMESPACE = 32 };

// `address` is that of a `struct pid`. 0 for a task outside that namespace and those within it.
__noinline int number_in_namespace(__u64 address) {
    if (settings.pid_namespace == 0) return 0;  // This spares the verifier the rest.
    const struct pid* pid = (const struct pid*)address;
    const __u32 deepest = BPF_CORE_READ(pid, level);
    const struct upid* numbers = (const void*)(address + bpf_core_field_offset(pid->numbers));
    for (__u32 level = 1; level <= DEEPEST_NAMESPACE && level <= deepest; ++level) {
        struct upid entry;
        if (bpf_probe_read_kernel(&entry, sizeof entry, numbers + level) != 0) break;
        const struct pid_namespace* space = entry.ns;
        if (BPF_CORE_READ(space, ns.inum) == settings.pid_namespace) return entry.nr;
    }
    return 0;
}

static __always_inline __u32 pid_of(struct task_struct* task) {
    if (settings.pid_namespace == 0) return task->tgid;
    return number_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 tid_of(struct task_struct* task) {
    if (settings.pid_namespace == 0) return task->pid;
    return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}
