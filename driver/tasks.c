// SPDX-License-Identifier: GPL-2.0
/* Switch, wake-up, fork, exec, rename and exit: who is followed, and the records that say so. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "counters.h"
#include "lane.h"
#include "sample.h"
#include "tasks.h"

/* Interrupts off. */
static void write_task(struct sepia_lane *lane, u8 type, struct task_struct *task,
		       struct task_struct *parent, const char *name)
{
	u64 now = sepia_ring_time(&lane->ring, ktime_get_mono_fast_ns());
	struct sepia_task record = { { .type = type, .size = sizeof(record), .time = now } };
	struct sepia_task *out = sepia_ring_reserve(&lane->ring, sizeof(record), type, now);

	if (!out)
		return;
	sepia_task_ids(lane->collection, task, &record.pid, &record.tid);
	if (parent)
		sepia_task_ids(lane->collection, parent, &record.parent_pid, &record.parent_tid);
	strscpy_pad(record.name, name, sizeof(record.name));
	*out = record;
	sepia_ring_commit(&lane->ring, sizeof(record));
}

/* Interrupts off. For good: its mappings go unrecorded from here, so later samples would lie. */
static void detach(struct sepia_lane *lane, struct task_struct *task)
{
	if (test_and_clear_bit(task->tgid, lane->collection->followed))
		write_task(lane, SEPIA_RECORD_DETACH, task, NULL, task->comm);
}

/* Interrupts off; @task is current or about to be. Detaches a process that has closed itself. */
struct sepia_lane *sepia_visible_lane_of(struct task_struct *task)
{
	struct sepia_lane *lane = sepia_lane_of(task);

	if (!lane || sepia_may_see(lane->collection, task))
		return lane;
	detach(lane, task);
	return NULL;
}

/* Interrupts off. */
static bool wants_switches(const struct sepia_lane *lane)
{
	return lane && lane->collection->flags & SEPIA_SWITCHES &&
	       !READ_ONCE(lane->collection->paused);
}

/* Interrupts off. A lane that starts does this itself; one that runs on must be told. */
static void forget_branches(const struct sepia_lane *lane)
{
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);

	if (lane == cpu->lane)
		sepia_branches_forget(&cpu->recording, cpu->pmu);
}

/* The scheduler, with interrupts off and the run queue locked. */
static void on_switch(void *unused, bool preempt, SEPIA_SWITCH_ARGUMENTS(previous, next))
{
	bool runnable = preempt || sepia_left_runnable(previous);
	struct sepia_lane *lane;

	if (list_empty(&sepia_collections) && !this_cpu_read(sepia_cpu.lane))
		return;
	sepia_samples_flush();
	lane = sepia_visible_lane_of(previous);
	if (wants_switches(lane))
		sepia_sample_switch(lane, previous, SEPIA_RECORD_SWITCH_OUT,
				    runnable ? SEPIA_SAMPLE_PREEMPTED : 0);
	lane = sepia_visible_lane_of(next);
	if (wants_switches(lane))
		sepia_sample_switch(lane, next, SEPIA_RECORD_SWITCH_IN, 0);
	forget_branches(lane);
	sepia_lane_switch(next);
}

/* Interrupts off; @by_task is whether the current task is the waker, rather than an interrupt. */
static void write_wakeup(struct sepia_lane *lane, struct task_struct *task, bool by_task)
{
	const struct sepia_collection *collection = lane->collection;
	u64 now = sepia_ring_time(&lane->ring, ktime_get_mono_fast_ns());
	struct sepia_wakeup record = {
		{ .type = SEPIA_RECORD_WAKEUP, .size = sizeof(record), .time = now }
	};
	struct sepia_wakeup *out =
		sepia_ring_reserve(&lane->ring, sizeof(record), SEPIA_RECORD_WAKEUP, now);

	if (!out)
		return;
	sepia_task_ids(collection, task, &record.pid, &record.tid);
	if (by_task &&
	    (collection->rights & SEPIA_RIGHT_ALL_TASKS || sepia_may_see(collection, current)))
		sepia_task_ids(collection, current, &record.waker_pid, &record.waker_tid);
	/* A task outside the owner's pid namespace has no number there. */
	if (by_task && !record.waker_tid)
		record.waker_pid = record.waker_tid = SEPIA_WAKER_HIDDEN;
	if (__fatal_signal_pending(task))
		record.record.flags |= SEPIA_WAKEUP_FATAL;
	*out = record;
	sepia_ring_commit(&lane->ring, sizeof(record));
}

/*
 * The waker, in any context but NMI. @task is not current, so its memory may not be looked at;
 * had it closed itself, it would have been detached when it left the CPU.
 */
static void on_waking(void *unused, struct task_struct *task)
{
	struct sepia_lane *lane;
	unsigned long flags;

	if (list_empty(&sepia_collections))
		return;
	local_irq_save(flags);
	lane = sepia_lane_of(task);
	if (lane && lane->collection->flags & SEPIA_WAKEUPS && !READ_ONCE(lane->collection->paused))
		write_wakeup(lane, task, in_task() && !is_idle_task(current));
	local_irq_restore(flags);
}

/* The parent, before the child first runs. */
static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	struct sepia_collection *collection;
	struct sepia_lane *lane;
	unsigned long flags;

	local_irq_save(flags);
	lane = sepia_visible_lane_of(parent);
	if (child->tgid != parent->tgid) {
		list_for_each_entry_rcu(collection, &sepia_collections, node, irqs_disabled())
			if (collection->followed)
				assign_bit(child->tgid, collection->followed,
					   lane && lane->collection == collection);
	}
	if (lane)
		write_task(lane, SEPIA_RECORD_FORK, child, parent, child->comm);
	local_irq_restore(flags);
}

/* Process context. Exec renames a task between dropping the old memory and mapping the new. */
static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	bool exec = task == current && task->in_execve;
	struct sepia_lane *lane;
	unsigned long flags;

	local_irq_save(flags);
	lane = sepia_lane_of(task);
	if (lane) {
		write_task(lane, exec ? SEPIA_RECORD_EXEC : SEPIA_RECORD_NAME, task, NULL, name);
		if (exec)
			forget_branches(lane);
		if (exec && xchg(&lane->collection->resume_on_exec, false)) {
			WRITE_ONCE(lane->collection->paused, false);
			sepia_lane_switch(task);
		}
	}
	local_irq_restore(flags);
}

/* The task itself, before the new program's first instruction. */
static void on_exec_done(void *unused, struct task_struct *task, pid_t old_tid,
			 struct linux_binprm *program)
{
	struct sepia_lane *lane;
	unsigned long flags;

	local_irq_save(flags);
	lane = sepia_visible_lane_of(task);
	/* A security module's change of domain, say, can leave the process dumpable. */
	if (lane && program->secureexec && !(lane->collection->rights & SEPIA_RIGHT_ALL_TASKS))
		detach(lane, task);
	sepia_lane_switch(task);
	local_irq_restore(flags);
}

/* The task itself. It is counted until its last switch. */
static void on_exit(void *unused, SEPIA_EXIT_ARGUMENTS(task))
{
	struct sepia_lane *lane;
	unsigned long flags;

	local_irq_save(flags);
	lane = sepia_visible_lane_of(task);
	if (lane)
		write_task(lane, SEPIA_RECORD_EXIT, task, NULL, task->comm);
	local_irq_restore(flags);
}

/* The scheduler's tracepoints are not exported, but can be found by name. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "sched_switch", on_switch },	   { "sched_process_fork", on_fork },
	{ "task_rename", on_rename },	   { "sched_process_exec", on_exec_done },
	{ "sched_process_exit", on_exit }, { "sched_waking", on_waking },
};

/* Process context. */
static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

/* Process context. */
static void unregister_probes(unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint, probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}

/* Process context. */
int sepia_tasks_register(void)
{
	/* A kernel that changes an argument must fail the build, not the machine. */
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_sched_waking(on_waking);
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_task_rename(on_rename);
	check_trace_callback_type_sched_process_exec(on_exec_done);
	check_trace_callback_type_sched_process_exit(on_exit);

	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe *probe = &probes[i];
		int error = -ENOENT;

		if (probe->tracepoint)
			error = tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
		if (error) {
			unregister_probes(i);
			return error;
		}
	}
	return 0;
}

/* Process context. */
void sepia_tasks_unregister(void)
{
	unregister_probes(ARRAY_SIZE(probes));
}
