/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which collection counts on a CPU and which turn it is on, and keeps their times. */
#ifndef SEPIA_LANE_H
#define SEPIA_LANE_H

#include "collection.h"

void sepia_lanes_init(void);
void sepia_lanes_exit(void);
struct sepia_lane *sepia_lane_make(struct sepia_collection *collection, unsigned int cpu);
void sepia_lane_free(struct sepia_lane *lane);
void sepia_lane_switch(struct task_struct *task);
void sepia_lane_leave_cpu(void);
void sepia_lanes_refresh(void);
void sepia_lane_read(struct sepia_lane *lane, unsigned int cpu, struct sepia_count *counts);

#endif
