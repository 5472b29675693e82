/* SPDX-License-Identifier: GPL-2.0 */
/* What the PMU of each core type has, and the operations in which the vendors differ. */
#ifndef SEPIA_PMU_H
#define SEPIA_PMU_H

#include <linux/bitops.h>
#include <linux/percpu.h>

#include "compat.h"
#include "sepia_abi.h"

/* The bits of an event select register that both vendors share. */
#define SELECT_USER BIT_ULL(16)
#define SELECT_KERNEL BIT_ULL(17)
#define SELECT_EDGE BIT_ULL(18)
#define SELECT_INTERRUPT BIT_ULL(20)
#define SELECT_ANY_THREAD BIT_ULL(21)
#define SELECT_ENABLE BIT_ULL(22)
#define SELECT_INVERT BIT_ULL(23)

/* A fixed counter's four bits in their shared control register. */
#define FIXED_KERNEL 0x1
#define FIXED_USER 0x2
#define FIXED_ANY_THREAD 0x4
#define FIXED_INTERRUPT 0x8

#define GENERAL_COUNTERS GENMASK_ULL(SEPIA_FIRST_FIXED - 1, 0)
#define FIXED_COUNTERS GENMASK_ULL(SEPIA_FIRST_METRIC - 1, SEPIA_FIRST_FIXED)
#define SLOTS_COUNTER (SEPIA_FIRST_FIXED + 3)
#define TSX_COUNTER 3
#define RELOAD_OFFSET 2 /* from a counter's own register */
#define MAX_GENERAL_COUNTERS 16
#define MAX_PMU_MSRS 80

#define for_each_counter(counter, mask)                                          \
	for (u64 rest__ = (mask); rest__ && ((counter) = __ffs64(rest__), true); \
	     rest__ &= rest__ - 1)

enum sepia_extra {
	EXTRA_OFFCORE_0,
	EXTRA_OFFCORE_1,
	EXTRA_FRONTEND,
	EXTRA_REGISTERS
};

/* A row of like counters. */
struct sepia_bank {
	u32 count_msr;
	u32 select_msr;
	u32 stride;
	u64 value_mask;
};

#define STATUS_BRANCHES_FROZEN BIT_ULL(58)

/* A core's last branch records. It has none if depth is 0. */
struct sepia_recorder {
	enum sepia_branch_kind kind;
	unsigned int depth;
	u32 gives;
	u32 switch_msr, switch_bit, filter_msr, from_msr, to_msr, stride;
	u32 info_msr, depth_msr; /* 0 if absent */
	u8 from_bits, to_bits; /* of the address, below any flags */
	bool marks_aborts;
	bool freezes; /* at an overflow's interrupt, if DEBUGCTL asks for that */
	u64 frozen_status; /* the status bit that then holds it; 0 if the switch is turned off */
};

struct sepia_pmu {
	u64 counters;
	u64 reloadable; /* the counters that can be set to reload themselves, at RELOAD_OFFSET */
	u32 version;
	u32 withdrawn_events; /* a bit for each architectural event that does not work */
	struct sepia_bank general, fixed;
	u32 fixed_control_msr, global_control_msr, acknowledge_msr; /* 0 if absent */
	u32 extra_msr[EXTRA_REGISTERS]; /* 0 if absent */
	u32 metrics_msr;
	u32 abort_msr; /* if not 0, TSX_COUNTER is right only while this makes transactions abort */
	u32 freeze_msr; /* where someone may have asked that each NMI stop the counters; or 0 */
	struct sepia_recorder recorder;
	bool atom, any_thread, wide_umask;
	bool unreservable; /* perf's reservations do not cover this PMU's MSRs */
};

/* An event as one core type counts it. */
struct sepia_encoding {
	u64 select;
	u64 counters;
	u64 extra;
	u8 shortest, step; /* the counter's distance from overflow: at least, and a multiple of */
	struct {
		enum sepia_extra index;
		u16 code; /* the umask and event that read this register */
	} choices[2];
	unsigned int choice_count;
};

/* An event on its counter. */
struct sepia_slot {
	u64 select;
	u64 value_mask;
	u64 arm_mask; /* value_mask, less the bits that must be zero when it is armed */
	u32 select_msr; /* 0 unless the counter is a general one */
	u32 count_msr; /* 0 for a metric */
	u32 rdpmc;
	u8 shortest;
	u8 counter;
	u8 event;
};

/* The events that are on the counters together. The sampled ones come first. */
struct sepia_turn {
	unsigned int count, sampled;
	u64 sampled_counters;
	u64 fixed_control;
	u64 extra[EXTRA_REGISTERS];
	bool metrics, aborts_transactions;
	struct sepia_slot slots[SEPIA_MAX_GROUP];
};

struct sepia_vendor {
	enum sepia_vendor_id id;
	/* Describes this CPU's PMU, leaving counters 0 if there is none. Writes no register. */
	enum sepia_core_type (*probe)(struct sepia_pmu *pmu);
	/* Completes an encoding that holds the shared bits. Returns why not, or 0. */
	enum sepia_reason (*encode)(const struct sepia_pmu *pmu, const struct sepia_event *event,
				    struct sepia_encoding *encoding);
	/* The MSRs by which the kernel knows general counters when it reserves them. */
	struct sepia_bank reserved_as;
	/* For how long after an overflow an NMI with no cause is taken to be its own. */
	unsigned int nmi_latency_ms;
};

/* The counters that firmware was running when the PMU was claimed, and a CPU on which it was. */
struct sepia_held {
	u64 counters;
	u32 cpu;
};

extern const struct sepia_vendor sepia_intel, sepia_amd;
extern const struct sepia_vendor *sepia_vendor;
extern struct sepia_pmu sepia_pmus[SEPIA_CORE_TYPES];
extern struct sepia_held sepia_held;
DECLARE_PER_CPU(enum sepia_core_type, sepia_core_type);

int sepia_pmu_choose_vendor(void);
void sepia_pmu_probe_cpu(void);
u64 sepia_pmu_all_counters(void);
unsigned int sepia_pmu_list_msrs(const struct sepia_pmu *pmu, u32 *msrs);
bool sepia_pmu_has_core_type(enum sepia_core_type type);
bool sepia_msr_takes(u32 msr, u64 value);
bool sepia_pmu_takes_extra(enum sepia_core_type type, enum sepia_extra index, u64 value);

/* Any context, as are those below. The general and fixed counters that the driver may use. */
static inline u64 sepia_pmu_own_counters(const struct sepia_pmu *pmu)
{
	return pmu->counters & (GENERAL_COUNTERS | FIXED_COUNTERS) & ~sepia_held.counters;
}

static inline bool msr_exists(u32 msr)
{
	u64 value;

	return !rdmsrq_safe(msr, &value);
}

static inline u32 sepia_select_msr(const struct sepia_pmu *pmu, unsigned int counter)
{
	return pmu->general.select_msr + counter * pmu->general.stride;
}

static inline u32 sepia_count_msr(const struct sepia_pmu *pmu, unsigned int counter)
{
	if (counter >= SEPIA_FIRST_FIXED)
		return pmu->fixed.count_msr + (counter - SEPIA_FIRST_FIXED) * pmu->fixed.stride;
	return pmu->general.count_msr + counter * pmu->general.stride;
}

static inline u32 sepia_rdpmc_index(unsigned int counter)
{
	return counter >= SEPIA_FIRST_FIXED ? BIT(30) | (counter - SEPIA_FIRST_FIXED) : counter;
}

static inline unsigned int sepia_fixed_shift(unsigned int counter)
{
	return 4 * (counter - SEPIA_FIRST_FIXED);
}

#endif
