/* SPDX-License-Identifier: GPL-2.0 */
/* Starts, reads and stops the counters of this CPU. */
#ifndef SEPIA_COUNTERS_H
#define SEPIA_COUNTERS_H

#include "branches.h"
#include "collection.h"

/* Changed only on its own CPU with interrupts off; the NMI handler may still come in between. */
struct sepia_cpu {
	const struct sepia_pmu *pmu; /* NULL unless the driver holds this CPU's PMU */
	struct sepia_lane *lane; /* the collection that is counting here */
	const struct sepia_turn *turn; /* while it is set, only the NMI handler touches tallies */
	struct sepia_recording recording;
	bool nmi_owed; /* an overflow was dealt with, and its NMI may yet arrive */
	u64 nmi_ended, nmi_cost; /* of the last NMI, in TSC ticks */
	u64 overflow_found; /* the TSC when a counter was last stopped with an overflow due */
	u64 held_global, held_fixed; /* firmware's bits in the two shared control registers */
	u64 watched_ns; /* when the controls were last checked */
	struct hrtimer timer;
};

DECLARE_PER_CPU(struct sepia_cpu, sepia_cpu);

void sepia_counters_start(struct sepia_cpu *cpu, const struct sepia_turn *turn);
bool sepia_counters_stop(struct sepia_cpu *cpu);
bool sepia_counters_were_changed(const struct sepia_cpu *cpu);
void sepia_counters_enable(const struct sepia_cpu *cpu, bool metrics);
void sepia_counters_read_all(struct sepia_cpu *cpu, const struct sepia_turn *turn);

/* NMI, or interrupts off with the counter stopped. */
static __always_inline void sepia_counter_read(const struct sepia_slot *slot,
					       struct sepia_tally *tally)
{
	u64 raw = sepia_rdpmc(slot->rdpmc);
	u64 events = (raw - tally->raw) & slot->value_mask;

	tally->raw = raw;
	tally->value += events;
	tally->left -= events;
}

/* Likewise. An erratum may make the overflow late, which the next period makes up for. */
static __always_inline void sepia_counter_arm(const struct sepia_slot *slot,
					      struct sepia_tally *tally)
{
	tally->raw = -max_t(s64, tally->left, slot->shortest) & slot->arm_mask;
	wrmsrq(slot->count_msr, tally->raw);
}

/*
 * NMI, or interrupts off. Intel masks the LVT entry at each interrupt, and so do some versions of
 * KVM on AMD. Unmasking it before the acknowledgement raises a spurious NMI on Haswell and later.
 */
static __always_inline void sepia_counters_acknowledge(const struct sepia_pmu *pmu, u64 counters)
{
	if (pmu->acknowledge_msr)
		wrmsrq(pmu->acknowledge_msr, counters);
	sepia_write_lvt(APIC_DM_NMI);
}

#endif
