// SPDX-License-Identifier: GPL-2.0
/* Hands a CPU's counters from collection to collection, and from turn to turn. */
#include <linux/cpu.h>
#include <linux/slab.h>

#include "counters.h"
#include "lane.h"
#include "sample.h"
#include "watch.h"

/* A counter that raises no NMI must be read before it wraps, which 40 bits do in a minute. */
#define WRAP_GUARD_NS (10 * NSEC_PER_SEC)
#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD

/* Process context. */
struct sepia_lane *sepia_lane_make(struct sepia_collection *collection, unsigned int cpu)
{
	struct sepia_lane *lane = kzalloc_node(struct_size(lane, tallies, collection->event_count),
					       GFP_KERNEL_ACCOUNT, cpu_to_node(cpu));

	if (!lane || sepia_ring_init(&lane->ring, collection->ring_bytes, &collection->readers)) {
		kfree(lane);
		return NULL;
	}
	lane->collection = collection;
	lane->watch_ns = WATCH_NS;
	lane->ring.page->core_type = per_cpu(sepia_core_type, cpu);
	for (unsigned int i = 0; i < collection->event_count; i++) {
		const struct sepia_event *event = &collection->events[i];

		lane->tallies[i] = (struct sepia_tally){
			.left = event->period,
			.armed = event->period,
			.period = event->period,
			.target_ns = event->frequency ? NSEC_PER_SEC / event->frequency : 0,
			.flags = event->flags,
		};
	}
	return lane;
}

/* Process context. */
void sepia_lane_free(struct sepia_lane *lane)
{
	if (lane)
		sepia_ring_free(&lane->ring);
	kfree(lane);
}

/* Interrupts off. The timer is left to run out when a lane stops, which keeps switches cheap. */
static void wake_by(struct hrtimer *timer, u64 time)
{
	if (!hrtimer_is_queued(timer) || hrtimer_get_expires(timer) > (ktime_t)time)
		hrtimer_start(timer, time, TIMER_MODE);
}

/* Interrupts off. */
static void start_lane(struct sepia_cpu *cpu, struct sepia_lane *lane)
{
	const struct sepia_plan *plan = lane->collection->plans[this_cpu_read(sepia_core_type)];
	u64 rotate_ns = lane->collection->rotate_ns;
	const struct sepia_turn *turn;

	/* The first CPU of its type came online after the plans were made. */
	if (!plan) {
		lane->ring.page->troubles |= SEPIA_TROUBLE_UNPLANNED;
		return;
	}
	/* The timer's own latency must not cost a turn a second round. */
	if (lane->turn_ns >= rotate_ns - rotate_ns / 8) {
		lane->turn_index = (lane->turn_index + 1) % plan->turn_count;
		lane->turn_ns = 0;
	}
	turn = &plan->turns[lane->turn_index];
	lane->since = ktime_get_mono_fast_ns();
	if (plan->turn_count > 1)
		wake_by(&cpu->timer, lane->since + rotate_ns);
	else if (turn->sampled)
		wake_by(&cpu->timer, lane->since + lane->watch_ns);
	else if (turn->count)
		wake_by(&cpu->timer, lane->since + WRAP_GUARD_NS);
	cpu->lane = lane;
	if (lane->collection->branch_modes && cpu->pmu->recorder.depth)
		sepia_branches_start(&cpu->recording, cpu->pmu, lane->collection->branch_modes);
	sepia_counters_start(cpu, turn);
}

/* Interrupts off. */
static void stop_lane(struct sepia_cpu *cpu)
{
	const struct sepia_turn *turn = cpu->turn;
	struct sepia_lane *lane = cpu->lane;
	bool overdue;
	u64 elapsed;

	if (!lane)
		return;
	overdue = sepia_counters_stop(cpu);
	sepia_branches_stop(&cpu->recording, cpu->pmu);
	elapsed = max_t(s64, ktime_get_mono_fast_ns() - lane->since, 0);
	lane->enabled_ns += elapsed;
	lane->turn_ns += elapsed;
	for (unsigned int i = 0; i < turn->count; i++)
		lane->tallies[turn->slots[i].event].running_ns += elapsed;
	sepia_samples_flush();
	if (unlikely(overdue))
		sepia_watch_overflows(lane, turn);
	if (unlikely(current->gtime))
		lane->ring.page->troubles |= SEPIA_TROUBLE_GUEST;
	cpu->lane = NULL;
}

/* Interrupts off. Makes the counters count for whoever follows @task, which runs next. */
void sepia_lane_switch(struct task_struct *task)
{
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);
	/* Idle time is nobody's CPU time, and must not be charged to the next sample. */
	struct sepia_lane *lane = cpu->pmu && !is_idle_task(task) ? sepia_lane_of(task) : NULL;

	if (lane && (READ_ONCE(lane->collection->paused) || !sepia_may_see(lane->collection, task)))
		lane = NULL;
	if (lane == cpu->lane)
		return;
	stop_lane(cpu);
	if (lane)
		start_lane(cpu, lane);
}

/* Hard interrupt. Stopping reads the counters, and starting moves to the next turn if it is due. */
static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct sepia_cpu *cpu = container_of(timer, struct sepia_cpu, timer);
	u64 now = ktime_get_mono_fast_ns();

	/* Turns are too short to do this at each. */
	if (now - cpu->watched_ns > WATCH_NS / 2) {
		cpu->watched_ns = now;
		sepia_watch_controls(cpu);
	}
	stop_lane(cpu);
	sepia_lane_switch(current);
	return HRTIMER_NORESTART;
}

/* Interrupts off, before the driver gives up this CPU's PMU. */
void sepia_lane_leave_cpu(void)
{
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);

	stop_lane(cpu);
	hrtimer_try_to_cancel(&cpu->timer);
}

/* Interrupts off. */
static void refresh_cpu(void *unused)
{
	sepia_watch_controls(this_cpu_ptr(&sepia_cpu));
	sepia_lane_switch(current);
}

/* Process context. Makes every CPU act on a change to the collections, and waits for it. */
void sepia_lanes_refresh(void)
{
	cpus_read_lock();
	on_each_cpu(refresh_cpu, NULL, true);
	cpus_read_unlock();
}

struct reading {
	struct sepia_lane *lane;
	enum sepia_core_type type;
	struct sepia_count *counts;
};

/* With the lane stopped. */
static void copy_counts(const struct reading *reading)
{
	const struct sepia_lane *lane = reading->lane;

	for (unsigned int i = 0; i < lane->collection->event_count; i++) {
		bool is_here = sepia_event_is_for(&lane->collection->events[i], reading->type);

		reading->counts[i] = (struct sepia_count){
			.value = lane->tallies[i].value,
			.enabled_ns = is_here ? lane->enabled_ns : 0,
			.running_ns = lane->tallies[i].running_ns,
			.overflows = lane->tallies[i].overflows,
			.disturbed = lane->disturbed,
		};
	}
}

/* Interrupts off. */
static void read_on_cpu(void *argument)
{
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);
	const struct reading *reading = argument;

	if (cpu->lane == reading->lane)
		stop_lane(cpu);
	copy_counts(reading);
	sepia_lane_switch(current);
}

/* Process context. */
void sepia_lane_read(struct sepia_lane *lane, unsigned int cpu, struct sepia_count *counts)
{
	struct reading reading = { lane, per_cpu(sepia_core_type, cpu), counts };

	cpus_read_lock();
	if (cpu_online(cpu))
		smp_call_function_single(cpu, read_on_cpu, &reading, true);
	else
		copy_counts(&reading);
	cpus_read_unlock();
}

/* Module load. */
void sepia_lanes_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_setup(&per_cpu(sepia_cpu, cpu).timer, on_timer, CLOCK_MONOTONIC,
			      TIMER_MODE);
}

/* Module unload. */
void sepia_lanes_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu(sepia_cpu, cpu).timer);
}
