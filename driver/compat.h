/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. Makefile.kbuild finds the SEPIA_HAS_ names in the headers.
 * Version numbers are only for the reader: vendors backport interfaces and keep the old number.
 */
#ifndef SEPIA_COMPAT_H
#define SEPIA_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/mount.h>
#include <linux/sched/coredump.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/processor.h>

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

/* 5.19 named the registers of AMD's PerfMonV2. */
#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_CTL
#define MSR_AMD64_PERF_CNTR_GLOBAL_CTL 0xc0000301
#endif
#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_STATUS
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS 0xc0000300
#endif
#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR 0xc0000302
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

#ifndef IRQ_WORK_INIT_HARD /* 5.11 */
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#ifndef SEPIA_HAS_FILE_OPEN_ROOT_MNT /* 5.14 */
#define file_open_root_mnt(mount, name, flags, mode) \
	file_open_root((mount)->mnt_root, mount, name, flags, mode)
#endif

/* From 6.7, a file that overlayfs maps keeps the path that the user knows apart. */
#ifndef SEPIA_HAS_FILE_USER_PATH
#define file_user_path(file) (&(file)->f_path)
#endif
#ifndef SEPIA_HAS_FILE_USER_INODE
#define file_user_inode(file) file_inode(file)
#endif

/*
 * From 5.18, the tracepoint sched_switch gives the state in which the task left. Without that, the
 * task's own state will not do, as a waker may have changed it already. But a task that blocks
 * has left the run queue, and nobody can put it back before the switch is over.
 */
#ifdef SEPIA_HAS_SWITCH_STATE
#define SEPIA_SWITCH_ARGUMENTS(previous, next) \
	struct task_struct *previous, struct task_struct *next, unsigned int previous##_state
#define sepia_left_runnable(previous) (previous##_state == TASK_RUNNING)
#else
#define SEPIA_SWITCH_ARGUMENTS(previous, next) \
	struct task_struct *previous, struct task_struct *next
#define sepia_left_runnable(previous) (READ_ONCE((previous)->on_rq) != 0)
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
