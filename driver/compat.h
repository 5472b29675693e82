/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels. Makefile.kbuild finds the SEPIA_HAS_ names in the headers. */
#ifndef SEPIA_COMPAT_H
#define SEPIA_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/sched/coredump.h>
#include <linux/version.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/processor.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "The Sepia driver needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_X86_64) || !defined(CONFIG_X86_LOCAL_APIC) || !defined(CONFIG_PERF_EVENTS)
#error "The Sepia driver needs CONFIG_X86_64, CONFIG_X86_LOCAL_APIC and CONFIG_PERF_EVENTS"
#endif
#if !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_KPROBES) || !defined(CONFIG_PROC_FS)
#error "The Sepia driver needs CONFIG_TRACEPOINTS, CONFIG_KPROBES and CONFIG_PROC_FS"
#endif

/* From 7.2, processor.h no longer brings cpuid_count(). */
#ifdef SEPIA_HAS_CPUID_API
#include <asm/cpuid/api.h>
#endif

/* 6.16 renamed the 64-bit MSR accessors. */
#ifndef SEPIA_HAS_WRMSRQ
#define wrmsrq wrmsrl
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq_safe wrmsrl_safe
#endif

/* The kernel's wrappers of these two change both name and form. */
static __always_inline u64 sepia_rdpmc(u32 index)
{
	u32 low, high;

	asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index));
	return (u64)high << 32 | low;
}

static __always_inline u64 sepia_rdmsr(u32 msr)
{
	u64 value = 0;

	rdmsrq_safe(msr, &value);
	return value;
}

/* From 6.6, apic_read() and apic_write() are static calls that modules cannot link to. */
static __always_inline u32 sepia_read_lvt(void)
{
	return apic->read(APIC_LVTPC);
}

static __always_inline void sepia_write_lvt(u32 value)
{
	apic->write(APIC_LVTPC, value);
}

#ifndef SEPIA_HAS_HRTIMER_SETUP /* 6.13 */
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* From 6.7, a file that overlayfs maps keeps the path that the user knows apart. */
#ifndef SEPIA_HAS_FILE_USER_PATH
#define file_user_path(file) (&(file)->f_path)
#endif
#ifndef SEPIA_HAS_FILE_USER_INODE
#define file_user_inode(file) file_inode(file)
#endif

/* 6.16 gave the tracepoint sched_process_exit another argument. */
#ifdef SEPIA_HAS_EXIT_GROUP_DEAD
#define SEPIA_EXIT_ARGUMENTS(task) struct task_struct *task, bool group_dead
#else
#define SEPIA_EXIT_ARGUMENTS(task) struct task_struct *task
#endif

/* 7.2 moved dumpability out of the mm. Interrupts off; @task is current, or about to be. */
#ifdef SEPIA_HAS_EXEC_STATE
#include <linux/sched/exec_state.h>

static __always_inline bool sepia_dumpable(struct task_struct *task)
{
	return READ_ONCE(rcu_dereference_sched(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static __always_inline bool sepia_dumpable(struct task_struct *task)
{
	return !task->mm || get_dumpable(task->mm) == SUID_DUMP_USER;
}
#endif

#endif
