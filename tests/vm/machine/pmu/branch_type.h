/* SPDX-License-Identifier: GPL-2.0 */
/* What QEMU's translator and the model say to each other about branches. */
#ifndef SEPIA_PMU_BRANCH_TYPE_H
#define SEPIA_PMU_BRANCH_TYPE_H

/* In the order of their bits in LBR_SELECT. */
enum branch_type {
    BRANCH_CONDITIONAL,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_INDIRECT_JUMP,
    BRANCH_JUMP,
    BRANCH_FAR, /* system calls, interrupts, and the ways back from them */
    BRANCH_TYPES
};

/*
 * A spare bit of a CPU's hflags, set while the model wants its branches. QEMU translates code anew for each
 * value of those flags, so the blocks that run without it hold no call to the model.
 */
enum { HF_REPORTS_BRANCHES = 1 << 30 };

#endif
