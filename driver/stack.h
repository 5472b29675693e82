/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the current task's registers, stack and call chains, in an NMI or with interrupts off. */
#ifndef SEPIA_STACK_H
#define SEPIA_STACK_H

#include <linux/ptrace.h>

#include "sepia_abi.h"

/* The part of user memory that is worth copying. */
struct sepia_stack_span {
	unsigned long start;
	u32 size;
	bool cut; /* the stack may go on beyond it */
	bool bounded; /* its top is known, so a missing page is a hole and not the end */
};

struct sepia_stack_span sepia_stack_span(struct pt_regs *user, u32 limit);
u32 sepia_stack_copy(struct sepia_stack *stack, const struct sepia_stack_span *span);
void sepia_user_regs(u64 *out, const struct pt_regs *user);
unsigned int sepia_user_chain(u64 *out, struct pt_regs *user);
unsigned int sepia_kernel_chain(u64 *out, unsigned int limit, struct pt_regs *regs);

#endif
