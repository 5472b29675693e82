/* SPDX-License-Identifier: GPL-2.0 */
/* Decides once, for each core type, which groups share a turn and which counter each event gets. */
#ifndef SEPIA_PLAN_H
#define SEPIA_PLAN_H

#include "pmu.h"

struct sepia_plan {
	unsigned int turn_count; /* at least 1; the turn is empty if no event is for this type */
	struct sepia_turn turns[];
};

enum sepia_reason sepia_events_check(const struct sepia_event *events, unsigned int count,
				     u32 rights, u32 *culprit);
struct sepia_plan *sepia_plan_make(const struct sepia_event *events, unsigned int count,
				   enum sepia_core_type type, struct sepia_refusal *refusal);

/* Any context. A checked event suits a machine's only core type, whatever it calls that. */
static inline bool sepia_event_is_for(const struct sepia_event *event, enum sepia_core_type type)
{
	return event->core_type == SEPIA_CORE_ANY || event->core_type == type ||
	       type == SEPIA_CORE_ANY;
}

/* Any context. The number of events in the group that starts at @first. */
static inline unsigned int sepia_group_size(const struct sepia_event *events, unsigned int count,
					    unsigned int first)
{
	unsigned int end = first + 1;

	while (end < count && events[end].group == events[first].group)
		end++;
	return end - first;
}

#endif
