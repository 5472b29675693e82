// SPDX-License-Identifier: GPL-2.0
/* Nothing here takes a lock or waits for a page: it runs in an NMI, or with interrupts off. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <asm/unwind.h>

#include "stack.h"

/* A top further away than this belongs to some other stack. */
#define MAX_STACK_DEPTH SZ_64M
/* Each missing page costs a fault. */
#define MAX_HOLE_BYTES SZ_256K
#define MAX_STACK_SWITCHES 2

static unsigned long nearer_top(unsigned long top, unsigned long candidate, unsigned long sp)
{
	return candidate > sp && candidate < top ? candidate : top;
}

/*
 * The mappings cannot be searched here, but three addresses are known to lie just above a stack:
 * the initial stack pointer, the thread's control block (glibc and musl put it there), and the
 * end of the signal stack. On any other stack the copy runs to the limit or the first gap.
 */
struct sepia_stack_span sepia_stack_span(struct pt_regs *user, u32 limit)
{
	unsigned long sp = user_64bit_mode(user) ? user->sp : (u32)user->sp;
	unsigned long top = TASK_SIZE_MAX;
	struct sepia_stack_span span = {};

	if (sp < PAGE_SIZE || sp >= top)
		return span;
	top = nearer_top(top, current->mm->start_stack + sizeof(long), sp);
	top = nearer_top(top, current->thread.fsbase, sp);
	if (sp >= current->sas_ss_sp)
		top = nearer_top(top, current->sas_ss_sp + current->sas_ss_size, sp);
	top = ALIGN(top, 8);
	span.start = ALIGN_DOWN(sp - SEPIA_RED_ZONE, 8);
	span.size = min_t(unsigned long, top - span.start, limit);
	span.cut = top - span.start > limit;
	span.bounded = top - sp <= MAX_STACK_DEPTH;
	return span;
}

/*
 * Returns the bytes copied. A large local array leaves pages that were never touched, and the red
 * zone may reach into one; the frames above them still count.
 */
u32 sepia_stack_copy(struct sepia_stack *stack, const struct sepia_stack_span *span)
{
	void *bytes = stack + 1;
	u32 done = 0, size = 0;

	while (done < span->size) {
		const void __user *from = (const void __user *)(span->start + done);
		u32 wanted = span->size - done;
		u32 copied = wanted - copy_from_user_nmi(bytes + done, from, wanted);

		if (copied) {
			if (done > size)
				memset(bytes + size, SEPIA_STACK_HOLE, done - size);
			done += copied;
			size = done;
		}
		if (done - size >= MAX_HOLE_BYTES || (!span->bounded && done > SEPIA_RED_ZONE))
			break;
		done += PAGE_SIZE - offset_in_page(span->start + done);
	}
	size = ALIGN_DOWN(size, 8);
	stack->address = span->start;
	stack->size = size;
	return size;
}

void sepia_user_regs(u64 *out, const struct pt_regs *user)
{
	out[0] = user->ax;
	out[1] = user->dx;
	out[2] = user->cx;
	out[3] = user->bx;
	out[4] = user->si;
	out[5] = user->di;
	out[6] = user->bp;
	out[7] = user->sp;
	out[8] = user->r8;
	out[9] = user->r9;
	out[10] = user->r10;
	out[11] = user->r11;
	out[12] = user->r12;
	out[13] = user->r13;
	out[14] = user->r14;
	out[15] = user->r15;
	out[16] = user->ip;
}

/* Follows frame pointers for as long as they lead up the stack. */
unsigned int sepia_user_chain(u64 *out, struct pt_regs *user)
{
	unsigned int word = user_64bit_mode(user) ? 8 : 4, depth = 0;
	unsigned long mask = GENMASK(8 * word - 1, 0);
	unsigned long frame = user->bp & mask, floor = user->sp & mask;
	unsigned int switches = 0;

	while (depth < SEPIA_MAX_CHAIN && IS_ALIGNED(frame, word)) {
		u64 saved[2];

		/* A caller may be on a lower stack, as a goroutine is below Go's system stack. */
		if (frame < floor && (frame < SZ_1M || ++switches > MAX_STACK_SWITCHES))
			break;
		if (copy_from_user_nmi(saved, (const void __user *)frame, 2 * word))
			break;
		out[depth++] = word == 8 ? saved[1] : saved[0] >> 32;
		floor = frame + 2 * word;
		frame = saved[0] & mask;
	}
	return depth;
}

/* From @regs, or from here if that is NULL, by the kernel's own unwinder. */
unsigned int sepia_kernel_chain(u64 *out, unsigned int limit, struct pt_regs *regs)
{
	struct unwind_state state;
	unsigned int depth = 0;

	if (regs)
		out[depth++] = regs->ip;
	if (depth == limit)
		return depth;
	for (unwind_start(&state, current, regs, NULL); !unwind_done(&state) && depth < limit;
	     unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		if (regs || !within_module(address, THIS_MODULE))
			out[depth++] = address;
	}
	return depth;
}
