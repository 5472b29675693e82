/* SPDX-License-Identifier: GPL-2.0 */
/* Starts, reads and stops the counters of this CPU. */
#ifndef SEPIA_COUNTERS_H
#define SEPIA_COUNTERS_H

#include "collection.h"

/* Changed only on its own CPU with interrupts off; the NMI handler may still come in between. */
struct sepia_cpu {
	const struct sepia_pmu *pmu; /* NULL unless the driver holds this CPU's PMU */
	struct sepia_lane *lane; /* the collection that is counting here */
	const struct sepia_turn *turn; /* while it is set, only the NMI handler touches tallies */
	bool nmi_owed; /* an overflow was dealt with, and its NMI may yet arrive */
	u64 nmi_ended, nmi_cost; /* of the last NMI, in TSC ticks */
	struct hrtimer timer;
};

DECLARE_PER_CPU(struct sepia_cpu, sepia_cpu);

void sepia_counters_start(struct sepia_cpu *cpu, const struct sepia_turn *turn);
void sepia_counters_stop(struct sepia_cpu *cpu);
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

/* Likewise. Some CPUs miss the overflow of a counter that is set to -1. */
static __always_inline void sepia_counter_arm(const struct sepia_slot *slot,
					      struct sepia_tally *tally)
{
	tally->raw = -max_t(s64, tally->left, 2) & slot->value_mask;
	wrmsrq(slot->count_msr, tally->raw);
}

#endif
