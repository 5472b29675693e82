// SPDX-License-Identifier: GPL-2.0
/* Judges the caller's rights. All of it runs in the caller's process context. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/security.h>
#include <linux/user_namespace.h>

#include "access.h"
#include "compat.h"
#include "sepia_abi.h"

static bool allow_kernel;
module_param(allow_kernel, bool, 0644);
MODULE_PARM_DESC(allow_kernel, "Show kernel addresses to all who can open the device");

static bool allow_all_tasks;
module_param(allow_all_tasks, bool, 0644);
MODULE_PARM_DESC(allow_all_tasks, "Let all who can open the device sample any process");

u32 sepia_caller_rights(void)
{
	/* Without audit: lacking them is the ordinary case, not an offence. */
	bool capable = ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
		       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	u32 rights = 0;

	if (capable || READ_ONCE(allow_all_tasks))
		rights |= SEPIA_RIGHT_ALL_TASKS;
	if ((capable || READ_ONCE(allow_kernel)) && !security_locked_down(LOCKDOWN_PERF))
		rights |= SEPIA_RIGHT_KERNEL;
	return rights;
}

/*
 * Returns 0 if the caller could ptrace @task. ptrace_may_access() is not exported, but opening
 * /proc/PID/mem asks it, security modules included. The procfs is a private one, because the
 * caller may control what is mounted on /proc.
 */
int sepia_check_ptrace(struct task_struct *task)
{
	struct file_system_type *type = get_fs_type("proc");
	pid_t pid = task_pid_vnr(task);
	struct vfsmount *proc;
	struct file *memory;
	char path[24];

	if (!type)
		return -ENODEV;
	proc = vfs_kern_mount(type, SB_KERNMOUNT, type->name, NULL);
	module_put(type->owner);
	if (IS_ERR(proc))
		return PTR_ERR(proc);
	snprintf(path, sizeof(path), "%d/mem", pid);
	memory = file_open_root_mnt(proc, path, O_RDONLY, 0);
	mntput(proc);
	if (IS_ERR(memory))
		return PTR_ERR(memory) == -ENOENT || PTR_ERR(memory) == -ESRCH ? -ESRCH : -EACCES;
	fput(memory);
	/* For a task without memory, the open succeeds without asking. */
	if (!READ_ONCE(task->mm) || task->flags & PF_KTHREAD)
		return -EACCES;
	/* The number must have meant this task all along. */
	return task_pid_vnr(task) == pid ? 0 : -ESRCH;
}
