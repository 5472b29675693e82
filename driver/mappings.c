// SPDX-License-Identifier: GPL-2.0
/*
 * No tracepoint reports mappings. But the kernel calls perf_event_mmap() for each new or changed
 * one (exec, mmap, mprotect, the vDSO), whether or not perf is in use, and before the task is back
 * in user mode. A kprobe there borrows the moment and nothing else.
 */
#include <linux/dcache.h>
#include <linux/kprobes.h>
#include <linux/mm.h>

#include "mappings.h"
#include "tasks.h"

struct path_buffer {
	char text[PATH_MAX];
};

static struct path_buffer __percpu *path_buffers;

/*
 * Interrupts off. d_path() may wait for a lock that sleeps on a real-time kernel. This takes none,
 * but cannot cross mounts, and a rename at the same moment may give a path that never existed.
 */
static const char *path_in_file_system(const struct dentry *dentry, struct path_buffer *buffer)
{
	char *start = buffer->text + sizeof(buffer->text) - 1;

	*start = '\0';
	for (; !IS_ROOT(dentry); dentry = READ_ONCE(dentry->d_parent)) {
		const unsigned char *name = smp_load_acquire(&dentry->d_name.name);
		u32 length = READ_ONCE(dentry->d_name.len);

		if (length >= start - buffer->text)
			return ERR_PTR(-ENAMETOOLONG);
		start -= length;
		if (copy_from_kernel_nofault(start, name, length))
			return ERR_PTR(-EFAULT);
		*--start = '/';
	}
	return start;
}

/* Interrupts off. Fills in the file's identity, and returns its path. */
static const char *describe_file(struct file *file, struct sepia_mapping *mapping)
{
	struct path_buffer *buffer = this_cpu_ptr(path_buffers);
	const struct inode *inode = file_user_inode(file);
	const struct path *path = file_user_path(file);
	const char *text;

	mapping->inode = inode->i_ino;
	mapping->major = MAJOR(inode->i_sb->s_dev);
	mapping->minor = MINOR(inode->i_sb->s_dev);
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		mapping->record.flags |= SEPIA_MAPPING_FS_PATH;
		text = path_in_file_system(path->dentry, buffer);
	} else {
		text = d_path(path, buffer->text, sizeof(buffer->text));
	}
	return IS_ERR(text) ? "[path too long]" : text;
}

/* Interrupts off. */
static void write_mapping(struct sepia_lane *lane, struct vm_area_struct *vma)
{
	struct sepia_mapping *out, mapping = {
		.record.type = SEPIA_RECORD_MAPPING,
		.record.flags = (vma->vm_flags & VM_WRITE ? SEPIA_MAPPING_WRITE : 0) |
				(vma->vm_flags & VM_MAYSHARE ? SEPIA_MAPPING_SHARED : 0),
		.record.time = sepia_ring_time(&lane->ring, ktime_get_mono_fast_ns()),
		.start = vma->vm_start,
		.length = vma->vm_end - vma->vm_start,
	};
	const char *path = "";
	size_t length;

	if (vma->vm_file) {
		mapping.offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		path = describe_file(vma->vm_file, &mapping);
	} else if (vma->vm_ops && vma->vm_ops->name) {
		path = vma->vm_ops->name(vma) ?: "";
	}
	length = strlen(path);
	mapping.record.size = sizeof(mapping) + ALIGN(length + 1, 8);
	out = sepia_ring_reserve(&lane->ring, mapping.record.size, SEPIA_RECORD_MAPPING,
				 mapping.record.time);
	if (!out)
		return;
	sepia_task_ids(lane->collection, current, &mapping.pid, &mapping.tid);
	*out = mapping;
	memcpy_and_pad(out + 1, ALIGN(length + 1, 8), path, length, 0);
	sepia_ring_commit(&lane->ring, mapping.record.size);
}

/* A kprobe in the mapping task, which holds the mapping still. */
static int on_mapping(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct vm_area_struct *vma = (struct vm_area_struct *)regs_get_kernel_argument(regs, 0);
	struct sepia_lane *lane;
	unsigned long flags;

	if (!(vma->vm_flags & VM_EXEC) || vma->vm_mm != current->mm || !current->fs)
		return 0;
	local_irq_save(flags);
	lane = sepia_visible_lane_of(current);
	if (lane)
		write_mapping(lane, vma);
	local_irq_restore(flags);
	return 0;
}

static struct kprobe mapping_probe;

/* Process context. */
int sepia_mappings_register(void)
{
	int error;

	path_buffers = alloc_percpu(struct path_buffer);
	if (!path_buffers)
		return -ENOMEM;
	/* Registering leaves an address and flags behind that a second time would trip over. */
	mapping_probe =
		(struct kprobe){ .symbol_name = "perf_event_mmap", .pre_handler = on_mapping };
	error = register_kprobe(&mapping_probe);
	if (error)
		free_percpu(path_buffers);
	return error;
}

/* Process context. */
void sepia_mappings_unregister(void)
{
	unregister_kprobe(&mapping_probe);
	free_percpu(path_buffers);
}
