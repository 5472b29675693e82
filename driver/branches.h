/* SPDX-License-Identifier: GPL-2.0 */
/* Records the last branches on this CPU, for the lane that is running. */
#ifndef SEPIA_BRANCHES_H
#define SEPIA_BRANCHES_H

#include "pmu.h"

struct sepia_branch_list {
	unsigned int count;
	struct sepia_branch entries[SEPIA_MAX_BRANCHES];
};

/* Changed only on its own CPU with interrupts off, and while it has no turn. */
struct sepia_recording {
	u8 modes; /* SEPIA_EVENT_USER and SEPIA_EVENT_KERNEL; 0 while nothing is recorded */
	u64 found_debug, found_switch, found_filter, found_depth; /* to give back */
};

void sepia_branches_start(struct sepia_recording *recording, const struct sepia_pmu *pmu, u8 modes);
void sepia_branches_stop(struct sepia_recording *recording, const struct sepia_pmu *pmu);
void sepia_branches_forget(const struct sepia_recording *recording, const struct sepia_pmu *pmu);
void sepia_branches_hold(const struct sepia_pmu *pmu);
void sepia_branches_go_on(const struct sepia_recording *recording, const struct sepia_pmu *pmu);
void sepia_branches_read(const struct sepia_recording *recording, const struct sepia_pmu *pmu,
			 struct sepia_branch_list *list);

#endif
