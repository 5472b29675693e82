// SPDX-License-Identifier: GPL-2.0
/* The life of a collection, and who may run beside whom. All of it runs in process context. */
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "claim.h"
#include "collection.h"
#include "hooks.h"
#include "lane.h"

#define CONFIG_FLAGS (2 * SEPIA_WAKEUPS - 1)
#define DEFAULT_ROTATE_US 1000
/* What a collection holds besides its rings, at most; charged so that their number is bounded. */
#define OVERHEAD_BYTES SZ_1M

static unsigned int user_mib = 1024;
module_param(user_mib, uint, 0644);
MODULE_PARM_DESC(user_mib, "MiB of buffers that one user's collections may hold (default 1024)");

LIST_HEAD(sepia_collections);
static DEFINE_MUTEX(collections_lock);

static int refuse(struct sepia_refusal *refusal, enum sepia_reason reason)
{
	refusal->reason = reason;
	switch (reason) {
	case SEPIA_REFUSED_NOTHING:
		return 0;
	case SEPIA_REFUSED_CONFIG:
	case SEPIA_REFUSED_EVENT:
	case SEPIA_REFUSED_PERIOD:
		return -EINVAL;
	case SEPIA_REFUSED_UNSUPPORTED:
	case SEPIA_REFUSED_EXTRA:
	case SEPIA_REFUSED_HOOKS:
	case SEPIA_REFUSED_DEAD_COUNTERS:
	case SEPIA_REFUSED_SIBLING_ERRATUM:
	case SEPIA_REFUSED_BRANCHES:
		return -EOPNOTSUPP;
	case SEPIA_REFUSED_GROUP:
		return -ENOSPC;
	case SEPIA_REFUSED_RIGHTS:
		return -EACCES;
	case SEPIA_REFUSED_MEMORY:
		return -ENOMEM;
	default:
		return -EBUSY;
	}
}

static int refuse_for(struct sepia_refusal *refusal, const struct sepia_collection *holder)
{
	refusal->holder_pid = pid_vnr(holder->owner);
	refusal->holder_uid = from_kuid_munged(current_user_ns(), holder->owner_uid);
	strscpy_pad(refusal->holder_name, holder->owner_name, sizeof(refusal->holder_name));
	return refuse(refusal,
		      holder->followed ? SEPIA_REFUSED_COLLECTION : SEPIA_REFUSED_SYSTEM_WIDE);
}

static u64 allowance_locked(void)
{
	u64 limit = (u64)READ_ONCE(user_mib) * SZ_1M, held = OVERHEAD_BYTES;
	const struct sepia_collection *collection;

	list_for_each_entry(collection, &sepia_collections, node)
		if (uid_eq(collection->owner_uid, current_uid()))
			held += collection->ring_total + OVERHEAD_BYTES;
	return limit - min(limit, held);
}

u64 sepia_ring_allowance(void)
{
	u64 allowance;

	mutex_lock(&collections_lock);
	allowance = allowance_locked();
	mutex_unlock(&collections_lock);
	return allowance;
}

static enum sepia_reason check_config(const struct sepia_config *config, u32 rights)
{
	if (config->reserved || config->flags & ~CONFIG_FLAGS || !config->event_count ||
	    config->event_count > SEPIA_MAX_EVENTS)
		return SEPIA_REFUSED_CONFIG;
	if (!is_power_of_2(config->ring_bytes) || config->ring_bytes < SEPIA_MIN_RING ||
	    config->ring_bytes > SEPIA_MAX_RING)
		return SEPIA_REFUSED_CONFIG;
	if (config->stack_bytes % 8 || config->stack_bytes > SEPIA_MAX_STACK ||
	    config->stack_bytes > config->ring_bytes / 4)
		return SEPIA_REFUSED_CONFIG;
	if (config->rotate_us &&
	    (config->rotate_us < SEPIA_MIN_ROTATE_US || config->rotate_us > SEPIA_MAX_ROTATE_US))
		return SEPIA_REFUSED_CONFIG;
	if (config->flags & SEPIA_SYSTEM_WIDE && config->flags & SEPIA_RESUME_ON_EXEC)
		return SEPIA_REFUSED_CONFIG;
	if (config->flags & SEPIA_SYSTEM_WIDE && !(rights & SEPIA_RIGHT_ALL_TASKS))
		return SEPIA_REFUSED_RIGHTS;
	return SEPIA_REFUSED_NOTHING;
}

static void free_collection(struct sepia_collection *collection)
{
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		sepia_lane_free(collection->lanes[cpu]);
	for (int type = 0; type < SEPIA_CORE_TYPES; type++)
		kvfree(collection->plans[type]);
	kvfree(collection->followed);
	kvfree(collection->events);
	put_pid(collection->owner);
	kvfree(collection);
}

static u8 branch_modes_of(const struct sepia_collection *collection)
{
	u8 allowed = SEPIA_EVENT_USER, wanted = 0;

	if (collection->rights & SEPIA_RIGHT_KERNEL)
		allowed |= SEPIA_EVENT_KERNEL;
	for (unsigned int i = 0; i < collection->event_count; i++)
		if (collection->events[i].flags & SEPIA_EVENT_BRANCHES)
			wanted |= collection->events[i].flags;
	return wanted & allowed;
}

static int take_config(struct sepia_collection *collection, struct sepia_config *config)
{
	struct pid_namespace *pid_ns = task_active_pid_ns(current);
	struct sepia_refusal *refusal = &config->refusal;
	struct sepia_event *events;

	collection->rights = sepia_caller_rights();
	if (refuse(refusal, check_config(config, collection->rights)))
		return refuse(refusal, refusal->reason);
	events = vmemdup_user(u64_to_user_ptr(config->events),
			      config->event_count * sizeof(*events));
	if (IS_ERR(events))
		return PTR_ERR(events);
	collection->events = events;
	collection->event_count = config->event_count;
	collection->branch_modes = branch_modes_of(collection);
	collection->flags = config->flags;
	collection->ring_bytes = config->ring_bytes;
	collection->ring_total = (u64)config->ring_bytes * num_present_cpus();
	collection->stack_bytes = config->stack_bytes;
	collection->rotate_ns = (config->rotate_us ?: DEFAULT_ROTATE_US) * NSEC_PER_USEC;
	collection->paused = true;
	collection->resume_on_exec = config->flags & SEPIA_RESUME_ON_EXEC;
	collection->pid_ns = pid_ns->level ? pid_ns : NULL;
	collection->owner = get_pid(task_tgid(current));
	collection->owner_uid = current_uid();
	strscpy(collection->owner_name, current->comm, sizeof(collection->owner_name));
	init_waitqueue_head(&collection->readers);
	return refuse(refusal, sepia_events_check(events, config->event_count, collection->rights,
						  &refusal->index));
}

/* With the PMU claimed. */
static enum sepia_reason prepare(struct sepia_collection *collection, struct sepia_refusal *refusal)
{
	unsigned int cpu;

	for (int type = 0; type < SEPIA_CORE_TYPES; type++) {
		if (!sepia_pmus[type].counters)
			continue;
		collection->plans[type] =
			sepia_plan_make(collection->events, collection->event_count, type, refusal);
		if (!collection->plans[type])
			return refusal->reason;
	}
	if (!(collection->flags & SEPIA_SYSTEM_WIDE)) {
		collection->followed = kvzalloc(BITS_TO_BYTES(PID_MAX_LIMIT), GFP_KERNEL_ACCOUNT);
		if (!collection->followed)
			return SEPIA_REFUSED_MEMORY;
	}
	for_each_present_cpu(cpu) {
		collection->lanes[cpu] = sepia_lane_make(collection, cpu);
		if (!collection->lanes[cpu])
			return SEPIA_REFUSED_MEMORY;
	}
	return sepia_hooks_hold() ? SEPIA_REFUSED_HOOKS : SEPIA_REFUSED_NOTHING;
}

/* With collections_lock held. */
static int admit(struct sepia_collection *collection, struct sepia_refusal *refusal)
{
	struct sepia_collection *other =
		list_first_entry_or_null(&sepia_collections, struct sepia_collection, node);
	enum sepia_reason reason;

	if (other && (other->flags | collection->flags) & SEPIA_SYSTEM_WIDE)
		return refuse_for(refusal, other);
	if (collection->ring_total > allowance_locked())
		return refuse(refusal, SEPIA_REFUSED_MEMORY);
	reason = other ? SEPIA_REFUSED_NOTHING : sepia_claim_pmu(&refusal->index);
	if (reason)
		return refuse(refusal, reason);
	reason = prepare(collection, refusal);
	if (!reason)
		list_add_tail_rcu(&collection->node, &sepia_collections);
	else if (!other)
		sepia_release_pmu();
	return refuse(refusal, reason);
}

/* Returns a paused collection, or an error that config->refusal may explain. */
struct sepia_collection *sepia_collection_open(struct sepia_config *config)
{
	struct sepia_collection *collection =
		kvzalloc(struct_size(collection, lanes, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	int error;

	if (!collection)
		return ERR_PTR(-ENOMEM);
	error = take_config(collection, config);
	if (!error) {
		mutex_lock(&collections_lock);
		error = admit(collection, &config->refusal);
		mutex_unlock(&collections_lock);
	}
	if (!error)
		return collection;
	free_collection(collection);
	return ERR_PTR(error);
}

void sepia_collection_close(struct sepia_collection *collection)
{
	mutex_lock(&collections_lock);
	list_del_rcu(&collection->node);
	/* After this no CPU counts for it, holds a sample of it, or can find it. */
	sepia_lanes_refresh();
	if (list_empty(&sepia_collections))
		sepia_release_pmu();
	sepia_hooks_drop();
	mutex_unlock(&collections_lock);
	free_collection(collection);
}

/* With collections_lock held. Two collections of one process would need the same counters. */
static int follow(struct sepia_collection *collection, struct task_struct *task,
		  struct sepia_refusal *refusal)
{
	u64 image = READ_ONCE(task->self_exec_id);
	struct sepia_collection *other;
	int error = 0;

	if (!(collection->rights & SEPIA_RIGHT_ALL_TASKS))
		error = sepia_check_ptrace(task);
	if (error)
		return error == -EACCES ? refuse(refusal, SEPIA_REFUSED_RIGHTS) : error;
	list_for_each_entry(other, &sepia_collections, node)
		if (other != collection && sepia_follows(other, task))
			return refuse_for(refusal, other);

	/* An exec after the check, but before the bit is set, would be seen by neither. */
	error = down_read_killable(&task->signal->exec_update_lock);
	if (error)
		return error;
	rcu_read_lock();
	if (!pid_alive(task))
		error = -ESRCH;
	else if (task->self_exec_id != image && !(collection->rights & SEPIA_RIGHT_ALL_TASKS))
		error = -EAGAIN;
	else
		set_bit(task->tgid, collection->followed);
	rcu_read_unlock();
	up_read(&task->signal->exec_update_lock);
	return error;
}

int sepia_collection_attach(struct sepia_collection *collection, struct sepia_attach *attach)
{
	struct task_struct *task;
	int error;

	if (!collection->followed || attach->reserved || attach->pid >= PID_MAX_LIMIT)
		return -EINVAL;
	rcu_read_lock();
	task = get_pid_task(find_vpid(attach->pid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return -ESRCH;
	mutex_lock(&collections_lock);
	error = follow(collection, task, &attach->refusal);
	mutex_unlock(&collections_lock);
	put_task_struct(task);
	if (!error)
		sepia_lanes_refresh();
	return error;
}

void sepia_collection_pause(struct sepia_collection *collection, bool paused)
{
	WRITE_ONCE(collection->resume_on_exec, false);
	WRITE_ONCE(collection->paused, paused);
	sepia_lanes_refresh();
}
