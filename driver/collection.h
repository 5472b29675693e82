/* SPDX-License-Identifier: GPL-2.0 */
/* One open descriptor's events, processes and rings. */
#ifndef SEPIA_COLLECTION_H
#define SEPIA_COLLECTION_H

#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/sched.h>

#include "plan.h"
#include "ring.h"

/* One event on one CPU. */
struct sepia_tally {
	u64 value;
	u64 raw; /* the counter when it was last read or written */
	s64 left; /* events until the next sample */
	u64 overflows;
	u64 running_ns;
	u64 sampled_ns; /* running_ns at the last sample */
	u32 armed; /* the period that left counts down */
	u32 period; /* the period that is wanted, before throttling */
	u32 target_ns; /* the wanted time between samples; 0 for a fixed period */
	u8 stretch; /* throttling: armed is period << stretch */
	u8 hot_streak;
	u8 flags; /* the event's */
};

/*
 * One collection on one CPU. Counters carry on from one of its tasks to the next, so processes
 * that live for less than a period still get their share of samples.
 */
struct sepia_lane {
	struct sepia_collection *collection;
	struct sepia_ring ring;
	unsigned int turn_index;
	u64 since; /* when the counters last started */
	u64 enabled_ns;
	u64 turn_ns; /* how long the turn has had */
	u64 watch_ns; /* the time between looks for a silent counter */
	u64 disturbed;
	struct sepia_tally tallies[];
};

struct sepia_collection {
	struct list_head node;
	u32 flags, rights, stack_bytes, ring_bytes;
	bool paused, resume_on_exec;
	u8 branch_modes; /* SEPIA_EVENT_USER and SEPIA_EVENT_KERNEL; 0 if it records no branches */
	/*
	 * A bit for each process id; NULL if system-wide. Every new process overwrites its bit
	 * before it runs, so nothing has to be allocated at fork or removed at exit.
	 */
	unsigned long *followed;
	struct pid_namespace *pid_ns; /* NULL for the initial one */
	u64 rotate_ns;
	unsigned int event_count;
	struct sepia_event *events;
	struct sepia_plan *plans[SEPIA_CORE_TYPES];
	wait_queue_head_t readers;
	u64 ring_total;
	struct pid *owner; /* also keeps pid_ns alive */
	kuid_t owner_uid;
	char owner_name[TASK_COMM_LEN];
	struct sepia_lane *lanes[]; /* by CPU; NULL for one that is not present */
};

/* Readers have interrupts off, so an IPI to every CPU is a grace period. */
extern struct list_head sepia_collections;

struct sepia_collection *sepia_collection_open(struct sepia_config *config);
void sepia_collection_close(struct sepia_collection *collection);
int sepia_collection_attach(struct sepia_collection *collection, struct sepia_attach *attach);
void sepia_collection_pause(struct sepia_collection *collection, bool paused);
u64 sepia_ring_allowance(void);

/* Interrupts off, or NMI. */
static __always_inline bool sepia_follows(const struct sepia_collection *collection,
					  const struct task_struct *task)
{
	return !collection->followed || test_bit(task->tgid, collection->followed);
}

/* Interrupts off, or NMI. @task is current, or about to be. */
static __always_inline bool sepia_may_see(const struct sepia_collection *collection,
					  struct task_struct *task)
{
	return sepia_follows(collection, task) &&
	       (collection->rights & SEPIA_RIGHT_ALL_TASKS || sepia_dumpable(task));
}

/* Interrupts off. This CPU's lane of the one collection that follows @task, or NULL. */
static inline struct sepia_lane *sepia_lane_of(const struct task_struct *task)
{
	struct sepia_collection *collection;

	list_for_each_entry_rcu(collection, &sepia_collections, node, irqs_disabled())
		if (sepia_follows(collection, task))
			return collection->lanes[smp_processor_id()];
	return NULL;
}

/* Any context. A task's ids as the collection's owner knows them. */
static __always_inline void sepia_task_ids(const struct sepia_collection *collection,
					   struct task_struct *task, u32 *pid, u32 *tid)
{
	if (likely(!collection->pid_ns)) {
		*pid = task->tgid;
		*tid = task->pid;
	} else {
		*pid = task_tgid_nr_ns(task, collection->pid_ns);
		*tid = task_pid_nr_ns(task, collection->pid_ns);
	}
}

#endif
