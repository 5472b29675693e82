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

#define GENERAL_COUNTERS GENMASK_ULL(SEPIA_FIRST_FIXED - 1, 0)
#define FIXED_COUNTERS GENMASK_ULL(SEPIA_FIRST_METRIC - 1, SEPIA_FIRST_FIXED)
#define SLOTS_COUNTER (SEPIA_FIRST_FIXED + 3)
#define MAX_GENERAL_COUNTERS 16
#define MAX_PMU_MSRS 56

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

struct sepia_pmu {
	u64 counters;
	u32 version;
	struct sepia_bank general, fixed;
	u32 fixed_control_msr, global_control_msr, status_msr, acknowledge_msr; /* 0 if absent */
	u32 extra_msr[EXTRA_REGISTERS]; /* 0 if absent */
	u32 metrics_msr;
	bool masks_lvt; /* an overflow masks its own interrupt */
	bool atom, any_thread, wide_umask;
	bool unreservable; /* perf's reservations do not cover this PMU's MSRs */
};

/* An event as one core type counts it. */
struct sepia_encoding {
	u64 select;
	u64 counters;
	u64 extra;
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
	u32 select_msr; /* 0 unless the counter is a general one */
	u32 count_msr; /* 0 for a metric */
	u32 rdpmc;
	u8 counter;
	u8 event;
};

/* The events that are on the counters together. The sampled ones come first. */
struct sepia_turn {
	unsigned int count, sampled;
	u64 sampled_counters;
	u64 fixed_control;
	u64 extra[EXTRA_REGISTERS];
	bool metrics;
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
};

extern const struct sepia_vendor sepia_intel, sepia_amd;
extern const struct sepia_vendor *sepia_vendor;
extern struct sepia_pmu sepia_pmus[SEPIA_CORE_TYPES];
DECLARE_PER_CPU(enum sepia_core_type, sepia_core_type);

int sepia_pmu_choose_vendor(void);
void sepia_pmu_probe_cpu(void);
u64 sepia_pmu_all_counters(void);
unsigned int sepia_pmu_list_msrs(const struct sepia_pmu *pmu, u32 *msrs);
bool sepia_pmu_in_use(const struct sepia_pmu *pmu);
bool sepia_pmu_takes_extra(enum sepia_core_type type, enum sepia_extra index, u64 value);

/* Any context. The global control that lets each counter's own enable bit decide. */
static inline u64 sepia_pmu_all_enabled(const struct sepia_pmu *pmu, bool metrics)
{
	return (pmu->counters & (GENERAL_COUNTERS | FIXED_COUNTERS)) |
	       (metrics ? BIT_ULL(SEPIA_FIRST_METRIC) : 0);
}

#endif
