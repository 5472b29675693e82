// SPDX-License-Identifier: GPL-2.0
/* Compares what the counters did with what they were told. All of it runs with interrupts off. */
#include "watch.h"

/* An NMI may be this late, in events or else in time, and still be on its way. */
#define MAX_SKID 100000
#define MAX_SKID_NS (WATCH_NS / 2)
/* What has gone silent once will do so again, and each silence lasts until the next look. */
#define CLOSE_WATCH_NS (2 * NSEC_PER_MSEC)

static bool is_silent(const struct sepia_tally *tally)
{
	s64 overdue = -tally->left;

	return overdue >= tally->armed &&
	       (overdue >= MAX_SKID || tally->running_ns - tally->sampled_ns >= MAX_SKID_NS);
}

/*
 * With the counters stopped, read and acknowledged, so that the next start revives them. The
 * periods that passed in silence are lost: the next sample says nothing of where they were spent.
 */
void sepia_watch_overflows(struct sepia_lane *lane, const struct sepia_turn *turn)
{
	u64 missed = 0;

	for (unsigned int i = 0; i < turn->sampled; i++) {
		struct sepia_tally *tally = &lane->tallies[turn->slots[i].event];
		u64 periods;

		if (!is_silent(tally))
			continue;
		periods = 1 + (u64)-tally->left / tally->armed;
		tally->left += periods * tally->armed;
		tally->overflows += periods;
		tally->sampled_ns = tally->running_ns;
		missed += periods;
	}
	if (!missed)
		return;
	sepia_ring_lose(&lane->ring, SEPIA_RECORD_SAMPLE, missed);
	lane->ring.page->silent_samples += missed;
	lane->ring.page->revivals++;
	lane->watch_ns = CLOSE_WATCH_NS;
}

/* A counter that someone has switched off makes no progress, so it is never found silent. */
void sepia_watch_controls(struct sepia_cpu *cpu)
{
	const struct sepia_pmu *pmu = cpu->pmu;
	struct sepia_collection *collection;

	if (!pmu)
		return;
	if (cpu->turn && sepia_counters_were_changed(cpu))
		cpu->lane->ring.page->troubles |= SEPIA_TROUBLE_REPROGRAMMED;
	if (!pmu->global_control_msr ||
	    !(sepia_pmu_own_counters(pmu) & ~sepia_rdmsr(pmu->global_control_msr)))
		return;
	sepia_counters_enable(cpu, cpu->turn && cpu->turn->metrics);
	list_for_each_entry_rcu(collection, &sepia_collections, node, irqs_disabled()) {
		struct sepia_lane *lane = collection->lanes[smp_processor_id()];

		if (lane && (lane->enabled_ns || lane == cpu->lane))
			lane->ring.page->troubles |= SEPIA_TROUBLE_REPROGRAMMED;
	}
}
