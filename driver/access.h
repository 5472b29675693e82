/* SPDX-License-Identifier: GPL-2.0 */
/* What the caller may see. */
#ifndef SEPIA_ACCESS_H
#define SEPIA_ACCESS_H

#include <linux/sched.h>

u32 sepia_caller_rights(void);
int sepia_check_ptrace(struct task_struct *task);

#endif
