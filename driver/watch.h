/* SPDX-License-Identifier: GPL-2.0 */
/* Notices a PMU that misbehaves in ways that the driver does not know, and sets it going again. */
#ifndef SEPIA_WATCH_H
#define SEPIA_WATCH_H

#include "counters.h"

#define WATCH_NS (100 * NSEC_PER_MSEC)

void sepia_watch_overflows(struct sepia_lane *lane, const struct sepia_turn *turn);
void sepia_watch_controls(struct sepia_cpu *cpu);

#endif
