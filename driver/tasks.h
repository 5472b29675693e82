/* SPDX-License-Identifier: GPL-2.0 */
/* Follows processes through the scheduler's tracepoints. */
#ifndef SEPIA_TASKS_H
#define SEPIA_TASKS_H

#include "collection.h"

int sepia_tasks_register(void);
void sepia_tasks_unregister(void);
struct sepia_lane *sepia_visible_lane_of(struct task_struct *task);

#endif
