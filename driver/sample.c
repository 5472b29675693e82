// SPDX-License-Identifier: GPL-2.0
/*
 * Builds sample records.
 *
 * An NMI that finds interrupts off may have hit the kernel's entry code before it saved the user's
 * registers, a context switch half done, or another writer of the ring. Such a sample waits, with
 * its kernel chain, until interrupts come on. User mode cannot have run in between.
 */
#include <linux/sched/task_stack.h>

#include "counters.h"
#include "lane.h"
#include "sample.h"
#include "stack.h"
#include "tasks.h"

#define QUEUE_LENGTH 16
#define USER_PARTS (SEPIA_USER_CHAIN | SEPIA_USER_REGS)

struct kernel_chain {
	unsigned int depth;
	u64 addresses[SEPIA_MAX_CHAIN];
};

struct waiting_sample {
	struct sepia_hit hit;
	struct task_struct *task; /* only compared */
	struct kernel_chain chain;
	struct sepia_branch_list branches;
};

/* A CPU's samples that wait, all of its running lane. The NMI handler adds; flushing removes. */
struct sample_queue {
	unsigned int head, tail;
	unsigned int dropped, dropped_seen;
	struct irq_work flush;
	struct kernel_chain nmi_chain, switch_chain;
	struct sepia_branch_list nmi_branches;
	struct waiting_sample samples[QUEUE_LENGTH];
};

static struct sample_queue __percpu *queues;
static_assert(sizeof(struct sample_queue) <= PCPU_MIN_UNIT_SIZE);

/* Any context. In exec the saved registers and the memory belong to different programs. */
static bool has_user_side(const struct task_struct *task)
{
	return task->mm && !task->in_execve && !(task->flags & (PF_KTHREAD | PF_EXITING)) &&
	       task_pt_regs(task)->ip; /* the kernel's workers in a process have none */
}

/* The ring's writer. */
static __always_inline void fill_sample(struct sepia_sample *sample, const struct sepia_lane *lane,
					const struct sepia_hit *hit, struct task_struct *task,
					u16 flags, u32 size, u64 now)
{
	sample->record = (struct sepia_record){ hit->type, hit->event, flags, size, now };
	sepia_task_ids(lane->collection, task, &sample->pid, &sample->tid);
	sample->period = hit->period;
	sample->nanoseconds = hit->nanoseconds;
}

/* The ring's writer. A record with no further parts. */
static __always_inline void write_flat(struct sepia_lane *lane, const struct sepia_hit *hit,
				       struct task_struct *task, u16 flags, u64 user_ip, u64 now)
{
	struct sepia_sample *sample;

	now = sepia_ring_time(&lane->ring, now);
	sample = sepia_ring_reserve(&lane->ring, sizeof(*sample), hit->type, now);
	if (unlikely(!sample))
		return;
	fill_sample(sample, lane, hit, task, flags, sizeof(*sample), now);
	sample->user_ip = user_ip;
	sepia_ring_commit(&lane->ring, sizeof(*sample));
}

/* The ring's writer. This and the next two return the end of what they wrote. */
static u64 *put_values(u64 *out, const struct sepia_lane *lane, unsigned int event)
{
	const struct sepia_event *events = lane->collection->events;
	unsigned int first = event, size;

	while (first && events[first - 1].group == events[event].group)
		first--;
	size = sepia_group_size(events, lane->collection->event_count, first);
	*out++ = size;
	for (unsigned int i = 0; i < size; i++)
		*out++ = READ_ONCE(lane->tallies[first + i].value);
	return out;
}

static u64 *put_user_side(u64 *out, u16 *flags, const struct sepia_collection *collection,
			  struct pt_regs *user, const struct sepia_stack_span *span)
{
	if (!user_64bit_mode(user))
		*flags |= SEPIA_SAMPLE_USER_32;
	if (collection->flags & SEPIA_USER_CHAIN) {
		unsigned int depth = sepia_user_chain(out + 1, user);

		*flags |= SEPIA_SAMPLE_USER_CHAIN;
		*out = depth;
		out += 1 + depth;
	}
	if (collection->flags & SEPIA_USER_REGS) {
		*flags |= SEPIA_SAMPLE_REGS;
		sepia_user_regs(out, user);
		out += SEPIA_REG_COUNT;
	}
	if (collection->stack_bytes) {
		struct sepia_stack *stack = (struct sepia_stack *)out;
		u32 size = sepia_stack_copy(stack, span);

		*flags |= SEPIA_SAMPLE_STACK;
		if (span->cut && (span->bounded || size == span->size))
			*flags |= SEPIA_SAMPLE_STACK_CUT;
		out = (void *)(stack + 1) + size;
	}
	return out;
}

static u64 *put_branches(u64 *out, const struct sepia_branch_list *branches)
{
	struct sepia_branch *entries = (struct sepia_branch *)(out + 1);

	*out = branches->count;
	memcpy(entries, branches->entries, branches->count * sizeof(*entries));
	return (u64 *)(entries + branches->count);
}

/* The ring's writer. A record of the current task, with every part that was asked for. */
static noinline void write_whole(struct sepia_lane *lane, const struct sepia_hit *hit,
				 const struct kernel_chain *chain,
				 const struct sepia_branch_list *branches, u64 now)
{
	const struct sepia_collection *collection = lane->collection;
	struct pt_regs *user = has_user_side(current) ? task_pt_regs(current) : NULL;
	unsigned int depth = chain ? chain->depth : 0, words = 1 + depth;
	struct sepia_stack_span span = {};
	struct sepia_sample *sample;
	u16 flags = hit->flags;
	u32 size;
	u64 *out;

	if (flags & SEPIA_SAMPLE_VALUES)
		words += 1 + SEPIA_MAX_GROUP;
	if (collection->flags & SEPIA_USER_CHAIN)
		words += 1 + SEPIA_MAX_CHAIN;
	if (flags & SEPIA_SAMPLE_BRANCHES)
		words += 1 + branches->count * sizeof(struct sepia_branch) / sizeof(u64);
	if (user && collection->stack_bytes)
		span = sepia_stack_span(user, collection->stack_bytes);
	size = sizeof(*sample) + (words + SEPIA_REG_COUNT) * sizeof(u64) +
	       sizeof(struct sepia_stack) + span.size;
	now = sepia_ring_time(&lane->ring, now);
	sample = sepia_ring_reserve(&lane->ring, size, hit->type, now);
	if (!sample)
		return;

	out = (u64 *)(sample + 1);
	if (flags & SEPIA_SAMPLE_VALUES)
		out = put_values(out, lane, hit->event);
	if (depth) {
		flags |= SEPIA_SAMPLE_KERNEL_CHAIN;
		*out++ = depth;
		for (unsigned int i = 0; i < depth; i++)
			*out++ = chain->addresses[i];
	}
	if (user)
		out = put_user_side(out, &flags, collection, user, &span);
	else
		flags |= SEPIA_SAMPLE_NO_USER | SEPIA_SAMPLE_IN_KERNEL;
	if (flags & SEPIA_SAMPLE_BRANCHES)
		out = put_branches(out, branches);
	size = (void *)out - (void *)sample;
	fill_sample(sample, lane, hit, current, flags, size, now);
	sample->user_ip = user ? user->ip : 0;
	sepia_ring_commit(&lane->ring, size);
}

/* NMI, or interrupts off. Only this and branch records put kernel addresses in a ring. */
static void take_kernel_chain(struct kernel_chain *chain, const struct sepia_collection *collection,
			      const struct sepia_hit *hit, struct pt_regs *regs)
{
	unsigned int limit = collection->flags & SEPIA_KERNEL_CHAIN ? SEPIA_MAX_CHAIN : 1;

	chain->depth = 0;
	if (hit->flags & SEPIA_SAMPLE_IN_KERNEL && collection->rights & SEPIA_RIGHT_KERNEL)
		chain->depth = sepia_kernel_chain(chain->addresses, limit, regs);
}

/* NMI. A sample in the kernel, or in a task that the collection may not see. */
static noinline void take_with_care(struct sepia_lane *lane, struct sepia_hit hit,
				    struct pt_regs *regs, u64 now)
{
	struct sample_queue *queue = this_cpu_ptr(queues);
	struct waiting_sample *waiting = &queue->samples[queue->head % QUEUE_LENGTH];

	/* The counters run on in a KVM guest, whose NMIs arrive here once it has been left. */
	if (current->flags & PF_VCPU) {
		lane->ring.page->guest_samples++;
		return;
	}
	/* An event of user mode gets here by skid, and belongs to the user's instruction. */
	if (!user_mode(regs) && lane->tallies[hit.event].flags & SEPIA_EVENT_KERNEL)
		hit.flags |= SEPIA_SAMPLE_IN_KERNEL;
	if (regs->flags & X86_EFLAGS_IF && sepia_may_see(lane->collection, current)) {
		take_kernel_chain(&queue->nmi_chain, lane->collection, &hit, regs);
		write_whole(lane, &hit, &queue->nmi_chain, &queue->nmi_branches, now);
		return;
	}
	if (queue->head - READ_ONCE(queue->tail) < QUEUE_LENGTH) {
		waiting->hit = hit;
		waiting->task = current;
		take_kernel_chain(&waiting->chain, lane->collection, &hit, regs);
		if (hit.flags & SEPIA_SAMPLE_BRANCHES)
			waiting->branches = queue->nmi_branches;
		queue->head++;
	} else {
		queue->dropped++;
	}
	irq_work_queue(&queue->flush);
}

/* NMI, with the recording held. They are for the next overflow that is handed in. */
void sepia_sample_take_branches(const struct sepia_cpu *cpu)
{
	sepia_branches_read(&cpu->recording, cpu->pmu, &this_cpu_ptr(queues)->nmi_branches);
}

/* NMI. */
void sepia_sample_overflow(struct sepia_lane *lane, const struct sepia_hit *hit,
			   struct pt_regs *regs, u64 now)
{
	const struct sepia_collection *collection = lane->collection;
	struct task_struct *task = current;

	if (unlikely(!user_mode(regs) || !sepia_may_see(collection, task)))
		take_with_care(lane, *hit, regs, now);
	else if (collection->flags & USER_PARTS || collection->stack_bytes || hit->flags ||
		 !user_64bit_mode(regs))
		write_whole(lane, hit, NULL, &this_cpu_ptr(queues)->nmi_branches, now);
	else
		write_flat(lane, hit, task, 0, regs->ip, now);
}

/* Interrupts off, where the current task's saved registers are whole. */
void sepia_samples_flush(void)
{
	struct sample_queue *queue = this_cpu_ptr(queues);
	struct sepia_lane *lane = this_cpu_read(sepia_cpu.lane);
	unsigned int dropped;

	while (queue->tail != smp_load_acquire(&queue->head)) {
		struct waiting_sample *waiting = &queue->samples[queue->tail % QUEUE_LENGTH];

		/* The end of a switch is the next task's time, but ran on the last one's stack. */
		if (waiting->task != current) {
			waiting->chain.depth = min(waiting->chain.depth, 1U);
			waiting->branches.count = 0;
		}
		if (sepia_may_see(lane->collection, current))
			write_whole(lane, &waiting->hit, &waiting->chain, &waiting->branches,
				    ktime_get_mono_fast_ns());
		else
			lane->ring.page->withheld_samples++;
		smp_store_release(&queue->tail, queue->tail + 1);
	}
	dropped = READ_ONCE(queue->dropped) - queue->dropped_seen;
	if (dropped) {
		queue->dropped_seen += dropped;
		sepia_ring_lose(&lane->ring, SEPIA_RECORD_SAMPLE, dropped);
	}
}

/* Hard interrupt. */
static void on_interrupts_enabled(struct irq_work *work)
{
	sepia_samples_flush();
	/* A process that has turned non-dumpable may run on for long without a switch. */
	if (!sepia_visible_lane_of(current))
		sepia_lane_switch(current);
}

/* The scheduler, with interrupts off. On the way out, @task is still current. */
void sepia_sample_switch(struct sepia_lane *lane, struct task_struct *task, u8 type, u16 flags)
{
	struct sepia_hit hit = { .type = type, .flags = flags | SEPIA_SAMPLE_IN_KERNEL };
	struct kernel_chain *chain = &this_cpu_ptr(queues)->switch_chain;
	u64 now = ktime_get_mono_fast_ns();

	if (type == SEPIA_RECORD_SWITCH_OUT && !(flags & SEPIA_SAMPLE_PREEMPTED) &&
	    lane->collection->flags & SEPIA_SWITCH_STACKS) {
		take_kernel_chain(chain, lane->collection, &hit, NULL);
		write_whole(lane, &hit, chain, NULL, now);
	} else {
		write_flat(lane, &hit, task, hit.flags | SEPIA_SAMPLE_NO_USER, 0, now);
	}
}

/* Module load. */
int sepia_samples_init(void)
{
	unsigned int cpu;

	queues = alloc_percpu(struct sample_queue);
	if (!queues)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(queues, cpu)->flush = IRQ_WORK_INIT_HARD(on_interrupts_enabled);
	return 0;
}

/* Module unload. */
void sepia_samples_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(queues, cpu)->flush);
	free_percpu(queues);
}
