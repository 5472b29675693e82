/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The interface of /dev/sepia, shared by the driver and user space (C and C++).
 *
 * One open descriptor is one collection: CONFIGURE it, mmap a ring for each CPU, ATTACH
 * processes, resume, and read records. Closing it ends the collection. See docs/driver.md.
 */
#ifndef SEPIA_ABI_H
#define SEPIA_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SEPIA_DEVICE "/dev/sepia"
#define SEPIA_ABI_VERSION 2

#define SEPIA_MAX_EVENTS 256
#define SEPIA_MAX_GROUP 24 /* events in one group */
#define SEPIA_MIN_PERIOD 32
#define SEPIA_MAX_PERIOD 0x7fffffff
#define SEPIA_MAX_FREQUENCY 50000
#define SEPIA_MAX_STACK 0x100000
#define SEPIA_MAX_CHAIN 127
#define SEPIA_MAX_BRANCHES 32
#define SEPIA_MIN_RING 0x10000
#define SEPIA_MAX_RING 0x10000000
#define SEPIA_MIN_ROTATE_US 100
#define SEPIA_MAX_ROTATE_US 1000000

#define SEPIA_IOC_INFO _IO(0xb9, 0x50) /* struct sepia_info */
#define SEPIA_IOC_CONFIGURE _IO(0xb9, 0x51) /* struct sepia_config */
#define SEPIA_IOC_ATTACH _IO(0xb9, 0x52) /* struct sepia_attach */
#define SEPIA_IOC_CONTROL _IO(0xb9, 0x53) /* struct sepia_control */
#define SEPIA_IOC_READ _IO(0xb9, 0x54) /* struct sepia_read */
#define SEPIA_IOC_ENERGY _IO(0xb9, 0x58) /* struct sepia_energy; ENOTTY from an older driver */
#define SEPIA_IOC_BRANCHES _IO(0xb9, 0x59) /* struct sepia_branch_info; likewise */

/*
 * The start of every ioctl argument. Another version fails with EPROTO, and the driver writes its
 * own here. A short size is EINVAL; a longer one is accepted if the excess is zero.
 */
struct sepia_request {
	__u32 size;
	__u32 version;
};

/* Counters, as bit numbers in a mask: general ones from 0, then these. */
#define SEPIA_FIRST_FIXED 32
#define SEPIA_FIRST_METRIC 48 /* the bytes of PERF_METRICS */

enum sepia_vendor_id {
	SEPIA_VENDOR_INTEL = 1,
	SEPIA_VENDOR_AMD
};

enum sepia_core_type {
	SEPIA_CORE_ANY, /* in an event: every core. Of a CPU: the machine is not hybrid. */
	SEPIA_CORE_PERFORMANCE,
	SEPIA_CORE_ATOM,
	SEPIA_CORE_LOWPOWER,
	SEPIA_CORE_TYPES
};

#define SEPIA_RIGHT_KERNEL 0x1 /* sees kernel addresses */
#define SEPIA_RIGHT_ALL_TASKS 0x2 /* samples any process, and the whole system */

struct sepia_info {
	struct sepia_request request;
	__u32 vendor;
	__u32 pmu_version;
	__u32 cpu_count; /* CPU numbers are below this */
	__u32 rights; /* the caller's */
	__u64 ring_allowance; /* bytes of rings that the caller may still have */
	__u64 counters[SEPIA_CORE_TYPES]; /* 0: the machine has no such core */
};

#define SEPIA_EVENT_USER 0x01
#define SEPIA_EVENT_KERNEL 0x02
#define SEPIA_EVENT_EDGE 0x04
#define SEPIA_EVENT_INVERT 0x08
#define SEPIA_EVENT_ANY_THREAD 0x10 /* counts the SMT sibling too; needs RIGHT_ALL_TASKS */
#define SEPIA_EVENT_PINNED 0x20 /* on a group's first event: the group is never rotated out */
#define SEPIA_EVENT_GROUP_VALUES 0x40 /* its samples carry the counts of its group */
#define SEPIA_EVENT_BRANCHES 0x80 /* and the last branches: see struct sepia_branch_info */

/*
 * On Intel, select 0 names what has no general encoding: umask 1 to 7 is fixed counter 0 to 6
 * (4 is the slots counter), and umask 0x80 to 0x87 a byte of PERF_METRICS, counted in slots.
 * A metric needs an unsampled slots event in its group.
 */
struct sepia_event {
	__u16 select;
	__u16 umask;
	__u8 cmask;
	__u8 group; /* counted together; numbered from 0, with members side by side */
	__u8 core_type; /* the same throughout a group */
	__u8 flags;
	__u32 period; /* events a sample; 0 only counts */
	__u32 frequency; /* if not 0, samples a second, and period is only the first guess */
	__u64 counters; /* the counters allowed; 0 is any that can count it */
	__u64 extra; /* offcore response or front-end filter; the driver picks the register */
};

enum sepia_reason {
	SEPIA_REFUSED_NOTHING,
	SEPIA_REFUSED_CONFIG, /* EINVAL: a field of the configuration is out of range */
	SEPIA_REFUSED_EVENT, /* EINVAL: event @index has reserved bits or a wrong group */
	SEPIA_REFUSED_PERIOD, /* EINVAL: event @index has a period or frequency out of range */
	SEPIA_REFUSED_UNSUPPORTED, /* EOPNOTSUPP: no counter here counts event @index */
	SEPIA_REFUSED_EXTRA, /* EOPNOTSUPP: the CPU does not take the extra value of @index */
	SEPIA_REFUSED_GROUP, /* ENOSPC: the group that starts at event @index does not fit */
	SEPIA_REFUSED_RIGHTS, /* EACCES: this needs RIGHT_ALL_TASKS, or the right to ptrace */
	SEPIA_REFUSED_MEMORY, /* ENOMEM: the rings exceed the allowance */
	SEPIA_REFUSED_HOOKS, /* a tracepoint or the kprobe could not be set */
	SEPIA_REFUSED_PERF, /* EBUSY: perf, or the NMI watchdog through it, holds the PMU */
	SEPIA_REFUSED_ENABLED, /* EBUSY: someone else's counter on CPU @index is in the way */
	SEPIA_REFUSED_SYSTEM_WIDE, /* EBUSY: the holder collects system-wide */
	SEPIA_REFUSED_COLLECTION, /* EBUSY: the holder's per-process collection is in the way */
	SEPIA_REFUSED_DEAD_COUNTERS, /* EOPNOTSUPP: those of CPU @index do not keep what is written
				      */
	SEPIA_REFUSED_SIBLING_ERRATUM, /* EOPNOTSUPP: event @index would corrupt the sibling's */
	SEPIA_REFUSED_BRANCHES /* EOPNOTSUPP: the cores of event @index record no branches */
};

/* Why CONFIGURE or ATTACH failed. */
struct sepia_refusal {
	__u32 reason;
	__u32 index;
	__u32 holder_pid; /* 0 if outside the caller's pid namespace */
	__u32 holder_uid;
	char holder_name[16];
};

#define SEPIA_SYSTEM_WIDE 0x01
#define SEPIA_RESUME_ON_EXEC 0x02 /* when an attached process next execs */
#define SEPIA_KERNEL_CHAIN 0x04 /* without it, only the innermost kernel address */
#define SEPIA_USER_CHAIN 0x08 /* by frame pointers */
#define SEPIA_USER_REGS 0x10
#define SEPIA_SWITCHES 0x20
#define SEPIA_SWITCH_STACKS 0x40 /* a thread that blocks leaves its stacks, as a sample does */
#define SEPIA_WAKEUPS 0x80

/* A collection starts paused. */
struct sepia_config {
	struct sepia_request request;
	__u64 events; /* the address of struct sepia_event[event_count] */
	__u32 event_count;
	__u32 flags;
	__u32 ring_bytes; /* for each CPU; a power of two */
	__u32 stack_bytes; /* the most to copy; a multiple of 8, up to ring_bytes / 4 */
	__u32 rotate_us; /* the length of a turn when groups must share; 0 is 1000 */
	__u32 reserved;
	struct sepia_refusal refusal;
};

/* Follows every thread of a process, and the children that it starts from now on. */
struct sepia_attach {
	struct sepia_request request;
	__u32 pid;
	__u32 reserved;
	struct sepia_refusal refusal;
};

enum sepia_command {
	SEPIA_PAUSE = 1,
	SEPIA_RESUME
};

/* Task and mapping records go on during a pause. When PAUSE returns, every sample is out. */
struct sepia_control {
	struct sepia_request request;
	__u32 command;
	__u32 reserved;
};

struct sepia_count {
	__u64 value;
	__u64 enabled_ns; /* the targets' time on this CPU; 0 if it is of another core type */
	__u64 running_ns; /* the part of that for which the event had a counter */
	__u64 overflows; /* each is a sample delivered, lost or withheld */
	__u64 disturbed; /* turns in which someone else reprogrammed a counter: all is in doubt */
};

struct sepia_read {
	struct sepia_request request;
	__u64 counts; /* the address of struct sepia_count[event_count], to fill */
	__u32 event_count;
	__u32 cpu;
};

enum sepia_energy_domain {
	SEPIA_ENERGY_PACKAGE,
	SEPIA_ENERGY_CORES,
	SEPIA_ENERGY_DRAM,
	SEPIA_ENERGY_DOMAINS
};

enum sepia_energy_scope {
	SEPIA_SCOPE_PACKAGE,
	SEPIA_SCOPE_DIE,
	SEPIA_SCOPE_CORE
};

/*
 * Reads an energy counter, with or without a collection. It needs RIGHT_ALL_TASKS. ENXIO means
 * that the CPU is offline, and EOPNOTSUPP that it lacks the domain.
 */
struct sepia_energy {
	struct sepia_request request;
	__u32 domain;
	__u32 cpu;
	__u32 count; /* this and the rest are answers. It wraps. */
	__u32 unit_shift; /* a count is a joule shifted right so often */
	__u32 scope; /* the CPUs that share the counter */
	__u32 reserved;
};

enum sepia_branch_kind {
	SEPIA_BRANCHES_NONE,
	SEPIA_BRANCHES_LEGACY, /* Intel's, from Haswell to Tiger Lake */
	SEPIA_BRANCHES_ARCHITECTURAL,
	SEPIA_BRANCHES_AMD /* LbrExtV2 */
};

#define SEPIA_GIVES_PREDICTION 0x1
#define SEPIA_GIVES_CYCLES 0x2

/*
 * What each core type records; it needs no collection. A collection records in the modes of all its
 * events with SEPIA_EVENT_BRANCHES, which must be sampled. Kernel mode needs RIGHT_KERNEL, and is
 * left out without it.
 */
struct sepia_branch_info {
	struct sepia_request request;
	struct {
		__u8 kind;
		__u8 depth;
		__u16 gives;
	} cores[SEPIA_CORE_TYPES];
};

/*
 * The first page of a ring. Map SEPIA_RING_PAGE + ring_bytes, shared, at cpu times that length;
 * ENXIO means that there is no such CPU. Records lie between tail and head, modulo ring_bytes,
 * in time order, and never wrap. poll() wakes when a ring is a quarter full.
 */
#define SEPIA_RING_PAGE 4096

#define SEPIA_TROUBLE_REPROGRAMMED 0x1 /* someone else changed or stopped the counters */
#define SEPIA_TROUBLE_UNPLANNED 0x2 /* nothing was counted: its core type came online too late */
#define SEPIA_TROUBLE_GUEST 0x4 /* a target ran a KVM guest, whose work is in the counts */
#define SEPIA_TROUBLE_TSX_ABORTED 0x8 /* transactions were made to abort, to free a counter */

struct sepia_ring_page {
	__u64 head; /* load with acquire */
	__u64 lost_samples; /* these three are totals */
	__u64 lost_records;
	__u64 withheld_samples; /* overflows in a task that the collection may not see */
	__u32 core_type;
	/* The first drivers of this version leave the next four at zero. */
	__u32 revivals; /* times that a counter was found to count on and raise no NMI */
	__u64 silent_samples; /* what that cost; a part of lost_samples */
	__u64 guest_samples; /* overflows in a KVM guest, withheld besides those above */
	__u32 troubles;
	__u32 reserved;
	__u64 tail; /* the reader's; store with release. A wrong one is POLLERR. */
};

enum sepia_record_type {
	SEPIA_RECORD_PAD, /* skip it; it may end before the header's time */
	SEPIA_RECORD_SAMPLE, /* struct sepia_sample */
	SEPIA_RECORD_SWITCH_IN, /* struct sepia_sample, with no period */
	SEPIA_RECORD_SWITCH_OUT,
	SEPIA_RECORD_WAKEUP, /* struct sepia_wakeup; in the ring of the waker's CPU */
	SEPIA_RECORD_FORK, /* struct sepia_task; of a thread if pid equals parent_pid */
	SEPIA_RECORD_EXEC, /* the old mappings are gone, and the new ones follow */
	SEPIA_RECORD_NAME,
	SEPIA_RECORD_EXIT, /* of one thread; samples of its last moments may follow */
	SEPIA_RECORD_DETACH, /* the process became setuid or non-dumpable, and is left alone */
	SEPIA_RECORD_MAPPING, /* struct sepia_mapping */
	SEPIA_RECORD_LOST /* struct sepia_lost */
};

struct sepia_record {
	__u8 type;
	__u8 event; /* of a sample: its index in the configuration */
	__u16 flags;
	__u32 size; /* of the whole record; a multiple of 8 */
	__u64 time; /* CLOCK_MONOTONIC of the initial time namespace, in nanoseconds */
};

#define SEPIA_SAMPLE_IN_KERNEL 0x0001
#define SEPIA_SAMPLE_NO_USER 0x0002 /* a kernel thread, or in exec or exit */
#define SEPIA_SAMPLE_USER_32 0x0004
#define SEPIA_SAMPLE_THROTTLED 0x0008 /* the period was stretched; it is still the true weight */
#define SEPIA_SAMPLE_STACK_CUT 0x0010 /* stack_bytes ended the copy */
#define SEPIA_SAMPLE_PREEMPTED 0x0020 /* of SWITCH_OUT: the thread is still runnable */
/* Parts that follow the sample, in this order. A list is a __u64 count and that many __u64. */
#define SEPIA_SAMPLE_VALUES 0x0100 /* list: the group's totals on this CPU so far */
#define SEPIA_SAMPLE_KERNEL_CHAIN 0x0200 /* list, innermost first */
#define SEPIA_SAMPLE_USER_CHAIN 0x0400 /* list of return addresses, innermost first */
#define SEPIA_SAMPLE_REGS 0x0800 /* __u64[SEPIA_REG_COUNT], in x86-64 DWARF order */
#define SEPIA_SAMPLE_STACK 0x1000 /* struct sepia_stack and its bytes */
#define SEPIA_SAMPLE_BRANCHES 0x2000 /* a __u64 count and that many struct sepia_branch */

#define SEPIA_REG_COUNT 17
#define SEPIA_RED_ZONE 128
#define SEPIA_STACK_HOLE 0xff /* fills stack pages that are not in memory */

struct sepia_sample {
	struct sepia_record record;
	__u32 pid;
	__u32 tid;
	__u64 user_ip; /* where user mode is, or will go on; 0 with NO_USER */
	__u32 period; /* the events that this sample stands for */
	__u32 nanoseconds; /* the time in which they were counted */
};

struct sepia_stack {
	__u64 address; /* of the first byte */
	__u64 size; /* a multiple of 8 */
};

#define SEPIA_BRANCH_PREDICTED 0x1 /* with neither, the CPU does not say */
#define SEPIA_BRANCH_MISPREDICTED 0x2

/*
 * A taken branch. A sample has the latest first, and only those that its thread took since it got
 * the CPU, since its exec, and since the sample before. An end in a mode that is not recorded is 0.
 * On AMD, from may be the comparison that was fused with a conditional jump.
 */
struct sepia_branch {
	__u64 from;
	__u64 to;
	__u16 cycles; /* since the branch before; 0 if unknown. It stops at its largest value. */
	__u16 flags;
	__u32 reserved;
};

#define SEPIA_WAKER_INTERRUPT 0
#define SEPIA_WAKER_HIDDEN 0xffffffff /* a task that the collection's owner may not see */

#define SEPIA_WAKEUP_FATAL 0x0001 /* in record.flags: the thread is woken only to exit */

struct sepia_wakeup {
	struct sepia_record record;
	__u32 pid;
	__u32 tid;
	__u32 waker_pid;
	__u32 waker_tid;
};

struct sepia_task {
	struct sepia_record record;
	__u32 pid;
	__u32 tid;
	__u32 parent_pid; /* of FORK only */
	__u32 parent_tid;
	char name[16];
};

#define SEPIA_MAPPING_WRITE 0x1
#define SEPIA_MAPPING_SHARED 0x2
#define SEPIA_MAPPING_FS_PATH 0x4 /* the path starts at the root of its file system */

/*
 * New executable memory, which replaces whatever was there. A path follows, ended by a zero:
 * a file's, a name such as "[vdso]", or an empty one for anonymous memory.
 */
struct sepia_mapping {
	struct sepia_record record;
	__u32 pid;
	__u32 tid;
	__u64 start;
	__u64 length;
	__u64 offset;
	__u64 inode;
	__u32 major;
	__u32 minor;
};

/* What the ring dropped since the record before this one. */
struct sepia_lost {
	struct sepia_record record;
	__u64 samples;
	__u64 records;
};

#endif
