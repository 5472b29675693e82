// SPDX-License-Identifier: GPL-2.0
/* The file operations: copies arguments in and out. All of it runs in process context. */
#include <linux/compat.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "access.h"
#include "collection.h"
#include "device.h"
#include "energy.h"
#include "lane.h"

union argument {
	struct sepia_request request;
	struct sepia_info info;
	struct sepia_config config;
	struct sepia_attach attach;
	struct sepia_control control;
	struct sepia_read read;
	struct sepia_energy energy;
	struct sepia_branch_info branches;
};

/* NULL until the descriptor is configured; then fixed until it is released. */
static struct sepia_collection *collection_of(struct file *file)
{
	return smp_load_acquire(&file->private_data);
}

static struct sepia_lane *lane_of(struct sepia_collection *collection, unsigned long cpu)
{
	return cpu < nr_cpu_ids ? collection->lanes[array_index_nospec(cpu, nr_cpu_ids)] : NULL;
}

static int get_info(struct file *file, union argument *argument)
{
	struct sepia_info *info = &argument->info;

	info->vendor = sepia_vendor->id;
	info->cpu_count = nr_cpu_ids;
	info->rights = sepia_caller_rights();
	info->ring_allowance = sepia_ring_allowance();
	info->pmu_version = 0;
	for (int type = 0; type < SEPIA_CORE_TYPES; type++) {
		info->counters[type] = sepia_pmus[type].counters;
		info->pmu_version = max(info->pmu_version, sepia_pmus[type].version);
	}
	return 0;
}

static int configure(struct file *file, union argument *argument)
{
	struct sepia_collection *collection;

	argument->config.refusal = (struct sepia_refusal){};
	if (collection_of(file))
		return -EALREADY;
	collection = sepia_collection_open(&argument->config);
	if (IS_ERR(collection))
		return PTR_ERR(collection);
	if (!cmpxchg(&file->private_data, NULL, collection))
		return 0;
	sepia_collection_close(collection);
	return -EALREADY;
}

static int attach(struct file *file, union argument *argument)
{
	argument->attach.refusal = (struct sepia_refusal){};
	return sepia_collection_attach(collection_of(file), &argument->attach);
}

static int control(struct file *file, union argument *argument)
{
	u32 command = argument->control.command;

	if (argument->control.reserved || (command != SEPIA_PAUSE && command != SEPIA_RESUME))
		return -EINVAL;
	sepia_collection_pause(collection_of(file), command == SEPIA_PAUSE);
	return 0;
}

static int read_counts(struct file *file, union argument *argument)
{
	struct sepia_collection *collection = collection_of(file);
	const struct sepia_read *read = &argument->read;
	struct sepia_lane *lane = lane_of(collection, read->cpu);
	size_t size = collection->event_count * sizeof(struct sepia_count);
	struct sepia_count *counts;
	int error;

	if (read->event_count != collection->event_count)
		return -EINVAL;
	if (!lane)
		return -ENXIO;
	counts = kzalloc(size, GFP_KERNEL);
	if (!counts)
		return -ENOMEM;
	sepia_lane_read(lane, read->cpu, counts);
	error = copy_to_user(u64_to_user_ptr(read->counts), counts, size) ? -EFAULT : 0;
	kfree(counts);
	return error;
}

static int read_energy(struct file *file, union argument *argument)
{
	return sepia_read_energy(&argument->energy);
}

static int describe_branches(struct file *file, union argument *argument)
{
	for (int type = 0; type < SEPIA_CORE_TYPES; type++) {
		const struct sepia_recorder *recorder = &sepia_pmus[type].recorder;

		argument->branches.cores[type].kind = recorder->kind;
		argument->branches.cores[type].depth = recorder->depth;
		argument->branches.cores[type].gives = recorder->gives;
	}
	return 0;
}

static const struct command {
	unsigned int number;
	int (*run)(struct file *file, union argument *argument);
	size_t size;
	bool needs_collection, answers;
} commands[] = {
	{ SEPIA_IOC_INFO, get_info, sizeof(struct sepia_info), false, true },
	{ SEPIA_IOC_CONFIGURE, configure, sizeof(struct sepia_config), false, true },
	{ SEPIA_IOC_ATTACH, attach, sizeof(struct sepia_attach), true, true },
	{ SEPIA_IOC_CONTROL, control, sizeof(struct sepia_control), true, false },
	{ SEPIA_IOC_READ, read_counts, sizeof(struct sepia_read), true, false },
	{ SEPIA_IOC_ENERGY, read_energy, sizeof(struct sepia_energy), false, true },
	{ SEPIA_IOC_BRANCHES, describe_branches, sizeof(struct sepia_branch_info), false, true },
};

static int run_command(const struct command *command, struct file *file,
		       struct sepia_request __user *user)
{
	struct sepia_request request;
	union argument argument;
	int error;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.version != SEPIA_ABI_VERSION)
		return put_user(SEPIA_ABI_VERSION, &user->version) ?: -EPROTO;
	if (request.size < command->size || request.size > PAGE_SIZE)
		return -EINVAL;
	error = copy_struct_from_user(&argument, command->size, user, request.size);
	if (error)
		return error;
	if (command->needs_collection && !collection_of(file))
		return -EBADFD;
	error = command->run(file, &argument);
	if (command->answers && copy_to_user(user, &argument, command->size))
		return -EFAULT;
	return error;
}

static long device_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].number == number)
			return run_command(&commands[i], file, (void __user *)address);
	return -ENOTTY;
}

/* A mapping holds the file open, so the rings outlive every view of them. */
static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct sepia_collection *collection = collection_of(file);
	struct sepia_lane *lane;
	unsigned long pages;

	if (!collection)
		return -EBADFD;
	pages = (SEPIA_RING_PAGE + collection->ring_bytes) >> PAGE_SHIFT;
	if (vma->vm_pgoff % pages)
		return -EINVAL;
	lane = lane_of(collection, vma->vm_pgoff / pages);
	return lane ? sepia_ring_map(&lane->ring, vma) : -ENXIO;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct sepia_collection *collection = collection_of(file);
	__poll_t events = 0;

	if (!collection)
		return EPOLLERR;
	poll_wait(file, &collection->readers, table);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		if (collection->lanes[cpu])
			events |= sepia_ring_poll(&collection->lanes[cpu]->ring);
	return events;
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (collection_of(file))
		sepia_collection_close(collection_of(file));
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

/* For root alone, until udev or insmod-sep gives it to a group. */
struct miscdevice sepia_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sepia",
	.fops = &operations,
	.mode = 0600,
};
