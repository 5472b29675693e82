// SPDX-License-Identifier: GPL-2.0
/* Turns a list of events into turns on the counters. All of it runs in process context. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "plan.h"

#define NOBODY 0xff

struct planner {
	const struct sepia_pmu *pmu;
	const struct sepia_event *events;
	u64 usable; /* the counters */
	struct sepia_encoding encodings[SEPIA_MAX_EVENTS];
	/* The turn being tried: its events, and which of them holds each counter. */
	unsigned int count;
	u8 members[SEPIA_MAX_GROUP];
	u8 holder[64];
	struct sepia_turn trial;
};

static enum sepia_reason check_event(const struct sepia_event *event,
				     const struct sepia_event *previous, u32 rights)
{
	if ((event->flags & SEPIA_EVENT_BRANCHES && !event->period) ||
	    event->core_type >= SEPIA_CORE_TYPES ||
	    !(event->flags & (SEPIA_EVENT_USER | SEPIA_EVENT_KERNEL)))
		return SEPIA_REFUSED_EVENT;
	if (previous && event->group == previous->group) {
		if (event->core_type != previous->core_type || event->flags & SEPIA_EVENT_PINNED)
			return SEPIA_REFUSED_EVENT;
	} else if (event->group != (previous ? previous->group + 1 : 0)) {
		return SEPIA_REFUSED_EVENT;
	}
	if ((event->period || event->frequency) &&
	    (event->period < SEPIA_MIN_PERIOD || event->period > SEPIA_MAX_PERIOD ||
	     event->frequency > SEPIA_MAX_FREQUENCY))
		return SEPIA_REFUSED_PERIOD;
	if (event->flags & SEPIA_EVENT_ANY_THREAD && !(rights & SEPIA_RIGHT_ALL_TASKS))
		return SEPIA_REFUSED_RIGHTS;
	if (!sepia_pmu_has_core_type(event->core_type))
		return SEPIA_REFUSED_UNSUPPORTED;
	return SEPIA_REFUSED_NOTHING;
}

/* Checks what does not depend on the core type. */
enum sepia_reason sepia_events_check(const struct sepia_event *events, unsigned int count,
				     u32 rights, u32 *culprit)
{
	for (unsigned int i = 0; i < count; i++) {
		enum sepia_reason reason =
			check_event(&events[i], i ? &events[i - 1] : NULL, rights);

		if (reason) {
			*culprit = i;
			return reason;
		}
	}
	return SEPIA_REFUSED_NOTHING;
}

static enum sepia_reason encode(enum sepia_core_type type, u64 usable,
				const struct sepia_event *event, struct sepia_encoding *encoding)
{
	const struct sepia_pmu *pmu = &sepia_pmus[type];
	enum sepia_reason reason;
	unsigned int kept = 0;

	if (event->flags & SEPIA_EVENT_BRANCHES && !pmu->recorder.depth)
		return SEPIA_REFUSED_BRANCHES;
	/* Some CPUs miss the overflow of a counter that is set to -1. */
	*encoding = (struct sepia_encoding){ .extra = event->extra, .shortest = 2, .step = 1 };
	encoding->select = (event->select & 0xff) | (event->umask & 0xff) << 8 |
			   (u64)event->cmask << 24 | (event->period ? SELECT_INTERRUPT : 0) |
			   (event->flags & SEPIA_EVENT_USER ? SELECT_USER : 0) |
			   (event->flags & SEPIA_EVENT_KERNEL ? SELECT_KERNEL : 0) |
			   (event->flags & SEPIA_EVENT_EDGE ? SELECT_EDGE : 0) |
			   (event->flags & SEPIA_EVENT_INVERT ? SELECT_INVERT : 0) |
			   (event->flags & SEPIA_EVENT_ANY_THREAD ? SELECT_ANY_THREAD : 0);
	reason = sepia_vendor->encode(pmu, event, encoding);
	if (reason)
		return reason;
	encoding->counters &= usable & (event->counters ?: U64_MAX);
	if (!encoding->counters || (encoding->select & SELECT_ANY_THREAD && !pmu->any_thread))
		return SEPIA_REFUSED_UNSUPPORTED;
	for (unsigned int i = 0; i < encoding->choice_count; i++)
		if (sepia_pmu_takes_extra(type, encoding->choices[i].index, event->extra))
			encoding->choices[kept++] = encoding->choices[i];
	encoding->choice_count = kept;
	return event->extra && !kept ? SEPIA_REFUSED_EXTRA : SEPIA_REFUSED_NOTHING;
}

/* Finds @member a counter, moving others aside if it must: one step of a bipartite matching. */
static bool seat(struct planner *planner, u8 member, u64 *tried)
{
	u64 allowed = planner->encodings[planner->members[member]].counters;
	unsigned int counter;

	for_each_counter(counter, allowed) {
		if (planner->holder[counter] == NOBODY) {
			planner->holder[counter] = member;
			return true;
		}
	}
	for_each_counter(counter, allowed) {
		if (*tried & BIT_ULL(counter))
			continue;
		*tried |= BIT_ULL(counter);
		if (seat(planner, planner->holder[counter], tried)) {
			planner->holder[counter] = member;
			return true;
		}
	}
	return false;
}

/* Events with the same extra value share its register. */
static bool take_extra(struct sepia_turn *turn, const struct sepia_encoding *encoding, u64 *select)
{
	for (unsigned int i = 0; i < encoding->choice_count; i++) {
		u64 *value = &turn->extra[encoding->choices[i].index];

		if (!*value || *value == encoding->extra) {
			*value = encoding->extra;
			*select = (*select & ~0xffffULL) | encoding->choices[i].code;
			return true;
		}
	}
	return !encoding->extra;
}

static u64 fixed_control_bits(u64 select)
{
	return (select & SELECT_KERNEL ? FIXED_KERNEL : 0) |
	       (select & SELECT_USER ? FIXED_USER : 0) |
	       (select & SELECT_ANY_THREAD ? FIXED_ANY_THREAD : 0) |
	       (select & SELECT_INTERRUPT ? FIXED_INTERRUPT : 0);
}

static bool add_slot(struct planner *planner, unsigned int counter, u8 event)
{
	const struct sepia_encoding *encoding = &planner->encodings[event];
	const struct sepia_pmu *pmu = planner->pmu;
	struct sepia_turn *turn = &planner->trial;
	struct sepia_slot *slot = &turn->slots[turn->count++];

	*slot = (struct sepia_slot){ .select = encoding->select,
				     .shortest = encoding->shortest,
				     .counter = counter,
				     .event = event };
	if (counter >= SEPIA_FIRST_METRIC) {
		turn->metrics = true;
	} else if (counter >= SEPIA_FIRST_FIXED) {
		slot->value_mask = pmu->fixed.value_mask;
		turn->fixed_control |= fixed_control_bits(slot->select)
				       << sepia_fixed_shift(counter);
	} else {
		slot->select_msr = sepia_select_msr(pmu, counter);
		slot->value_mask = pmu->general.value_mask;
		turn->aborts_transactions |= pmu->abort_msr && counter == TSX_COUNTER;
	}
	if (counter < SEPIA_FIRST_METRIC) {
		slot->count_msr = sepia_count_msr(pmu, counter);
		slot->rdpmc = sepia_rdpmc_index(counter);
		slot->arm_mask = round_down(slot->value_mask, encoding->step);
	}
	if (slot->select & SELECT_INTERRUPT) {
		turn->sampled++;
		turn->sampled_counters |= BIT_ULL(counter);
	}
	return take_extra(turn, encoding, &slot->select);
}

/* Adds the seated events that are sampled, or those that are not. */
static bool add_slots(struct planner *planner, bool sampled)
{
	for (unsigned int counter = 0; counter < ARRAY_SIZE(planner->holder); counter++) {
		u8 event;

		if (planner->holder[counter] == NOBODY)
			continue;
		event = planner->members[planner->holder[counter]];
		if (!!planner->events[event].period == sampled &&
		    !add_slot(planner, counter, event))
			return false;
	}
	return true;
}

/* Adds the @size events from @first to @turn, or leaves it as it was. */
static bool try_group(struct planner *planner, struct sepia_turn *turn, unsigned int first,
		      unsigned int size)
{
	if (turn->count + size > SEPIA_MAX_GROUP)
		return false;
	planner->count = 0;
	for (unsigned int i = 0; i < turn->count; i++)
		planner->members[planner->count++] = turn->slots[i].event;
	for (unsigned int i = 0; i < size; i++)
		planner->members[planner->count++] = first + i;

	memset(planner->holder, NOBODY, sizeof(planner->holder));
	for (unsigned int member = 0; member < planner->count; member++) {
		u64 tried = 0;

		if (!seat(planner, member, &tried))
			return false;
	}
	memset(&planner->trial, 0, sizeof(planner->trial));
	if (!add_slots(planner, true) || !add_slots(planner, false))
		return false;
	*turn = planner->trial;
	return true;
}

/* PERF_METRICS holds shares of the slots counter, which must run from zero beside it. */
static bool metrics_have_slots(const struct planner *planner, unsigned int first, unsigned int size)
{
	bool metrics = false, slots = false;

	for (unsigned int i = first; i < first + size; i++) {
		u64 counters = planner->encodings[i].counters;

		metrics |= counters >= BIT_ULL(SEPIA_FIRST_METRIC);
		slots |= counters == BIT_ULL(SLOTS_COUNTER) && !planner->events[i].period;
	}
	return !metrics || slots;
}

/* Puts a group in the first turn with room. The last turn always holds just the pinned groups. */
static bool place_group(struct planner *planner, struct sepia_plan *plan, unsigned int first,
			unsigned int size)
{
	struct sepia_turn *spare = &plan->turns[plan->turn_count];

	if (!metrics_have_slots(planner, first, size))
		return false;
	if (planner->events[first].flags & SEPIA_EVENT_PINNED)
		return try_group(planner, spare, first, size);
	for (struct sepia_turn *turn = plan->turns; turn < spare; turn++)
		if (try_group(planner, turn, first, size))
			return true;
	spare[1] = *spare;
	plan->turn_count++;
	return try_group(planner, spare, first, size);
}

static enum sepia_reason fill_plan(struct planner *planner, struct sepia_plan *plan,
				   unsigned int count, enum sepia_core_type type, u32 *culprit)
{
	const struct sepia_event *events = planner->events;
	enum sepia_reason reason;
	unsigned int size;

	plan->turn_count = 0;
	memset(plan->turns, 0, sizeof(plan->turns[0]));
	for (unsigned int i = 0; i < count; i++) {
		if (!sepia_event_is_for(&events[i], type))
			continue;
		*culprit = i;
		reason = encode(type, planner->usable, &events[i], &planner->encodings[i]);
		if (reason)
			return reason;
	}
	for (int pinned = 1; pinned >= 0; pinned--) {
		for (unsigned int first = 0; first < count; first += size) {
			size = sepia_group_size(events, count, first);
			if (!sepia_event_is_for(&events[first], type) ||
			    !!(events[first].flags & SEPIA_EVENT_PINNED) != pinned)
				continue;
			*culprit = first;
			if (!place_group(planner, plan, first, size))
				return SEPIA_REFUSED_GROUP;
		}
	}
	plan->turn_count = max(plan->turn_count, 1U);
	*culprit = 0;
	return SEPIA_REFUSED_NOTHING;
}

/* Does without the counter that would abort the target's transactions, if the groups allow it. */
static enum sepia_reason choose_counters(struct planner *planner, struct sepia_plan *plan,
					 unsigned int count, enum sepia_core_type type,
					 u32 *culprit)
{
	u64 free = planner->pmu->counters & ~sepia_held.counters;
	enum sepia_reason reason;

	planner->usable = free & ~BIT_ULL(TSX_COUNTER);
	if (planner->pmu->abort_msr && !fill_plan(planner, plan, count, type, culprit))
		return SEPIA_REFUSED_NOTHING;
	planner->usable = free;
	reason = fill_plan(planner, plan, count, type, culprit);
	if (!reason || !sepia_held.counters)
		return reason;

	/* Refused in any case; this is to learn whether firmware is to blame. */
	planner->usable = planner->pmu->counters;
	reason = fill_plan(planner, plan, count, type, culprit);
	if (reason)
		return reason;
	*culprit = sepia_held.cpu;
	return SEPIA_REFUSED_ENABLED;
}

/* With the PMU claimed. Returns a plan to kvfree(), or NULL and the reason. */
struct sepia_plan *sepia_plan_make(const struct sepia_event *events, unsigned int count,
				   enum sepia_core_type type, struct sepia_refusal *refusal)
{
	unsigned int groups = events[count - 1].group + 1;
	struct planner *planner = kvzalloc(sizeof(*planner), GFP_KERNEL);
	struct sepia_plan *plan =
		kvzalloc(struct_size(plan, turns, groups + 1), GFP_KERNEL_ACCOUNT);

	refusal->reason = SEPIA_REFUSED_MEMORY;
	if (planner && plan) {
		planner->pmu = &sepia_pmus[type];
		planner->events = events;
		refusal->reason = choose_counters(planner, plan, count, type, &refusal->index);
	}
	kvfree(planner);
	if (!refusal->reason)
		return plan;
	kvfree(plan);
	return NULL;
}
