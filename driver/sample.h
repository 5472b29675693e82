/* SPDX-License-Identifier: GPL-2.0 */
/* Writes samples, and the switch records that share their form. */
#ifndef SEPIA_SAMPLE_H
#define SEPIA_SAMPLE_H

#include "counters.h"

/* What is known of a sample before its task is looked at. */
struct sepia_hit {
	u8 type;
	u8 event;
	u16 flags;
	u32 period;
	u32 nanoseconds;
};

int sepia_samples_init(void);
void sepia_samples_exit(void);
void sepia_sample_take_branches(const struct sepia_cpu *cpu);
void sepia_sample_overflow(struct sepia_lane *lane, const struct sepia_hit *hit,
			   struct pt_regs *regs, u64 now);
void sepia_samples_flush(void);
void sepia_sample_switch(struct sepia_lane *lane, struct task_struct *task, u8 type, u16 flags);

#endif
