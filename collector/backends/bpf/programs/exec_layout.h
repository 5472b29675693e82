// SPDX-License-Identifier: GPL-2.0 OR MIT
// The records of execs.h, as the collector reads them.
#pragma once

#include <linux/types.h>

enum {
    SEPIA_BPF_EXEC_RING = 256 << 10,
    SEPIA_BPF_SHORT_ARGUMENTS = 480,
    SEPIA_BPF_LONG_ARGUMENTS = 4096,
};

// The arguments follow it. Where they are longer than that, their first bytes and their last, half and half.
struct sepia_bpf_exec {
    __u64 time;
    __u64 size;  // Of them all.
    __u32 pid;
    __u32 user;
};
