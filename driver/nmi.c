// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the counters that overflowed and arms them again. With one sampled event, a sample costs
 * three PMU accesses: read the counter, write it, acknowledge.
 */
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "counters.h"
#include "nmi.h"
#include "period.h"
#include "sample.h"

#define MIN_GAP_US 8
#define MAX_PASSES 4

static u64 min_gap_ticks __read_mostly;

/* NMI. Unmasking before the overflow is acknowledged raises a spurious NMI on Haswell and later. */
static __always_inline void acknowledge(const struct sepia_pmu *pmu, u64 counters)
{
	if (pmu->acknowledge_msr)
		wrmsrq(pmu->acknowledge_msr, counters);
	if (pmu->masks_lvt)
		sepia_write_lvt(APIC_DM_NMI);
}

/*
 * NMI. Returns whether the counter had overflowed. It must be acknowledged before it is armed: a
 * short period could otherwise end while the LVT entry is masked, and never raise an NMI again.
 */
static __always_inline bool serve(struct sepia_cpu *cpu, const struct sepia_slot *slot,
				  struct pt_regs *regs, u64 began, bool acknowledged)
{
	struct sepia_lane *lane = cpu->lane;
	struct sepia_tally *tally = &lane->tallies[slot->event];
	struct sepia_hit hit = { .type = SEPIA_RECORD_SAMPLE, .event = slot->event };
	u64 overshoot, running_ns, now;

	sepia_counter_read(slot, tally);
	if (tally->left > 0)
		return false;
	if (unlikely(tally->flags & SEPIA_EVENT_GROUP_VALUES)) {
		sepia_counters_read_all(cpu, cpu->turn);
		hit.flags |= SEPIA_SAMPLE_VALUES;
	}
	now = ktime_get_mono_fast_ns();
	running_ns = tally->running_ns + now - lane->since;
	hit.nanoseconds = clamp_t(s64, running_ns - tally->sampled_ns, 0, U32_MAX);
	hit.period = tally->armed;
	tally->sampled_ns = running_ns;
	tally->overflows++;

	overshoot = -tally->left;
	if (unlikely(overshoot >= tally->armed)) {
		/* Whole periods went by without an NMI; this sample stands for them too. */
		hit.period = min_t(u64, tally->armed + rounddown(overshoot, tally->armed), U32_MAX);
		tally->left = -(s64)(overshoot % tally->armed);
	}
	if (unlikely(tally->stretch))
		hit.flags |= SEPIA_SAMPLE_THROTTLED;
	sepia_sample_overflow(lane, &hit, regs, now);

	sepia_period_throttle(tally, began - cpu->nmi_ended, max(min_gap_ticks, cpu->nmi_cost),
			      overshoot);
	if (tally->target_ns)
		sepia_period_follow_rate(tally, hit.period, hit.nanoseconds);
	tally->armed = sepia_period_next(tally);
	tally->left += tally->armed;
	if (!acknowledged)
		acknowledge(cpu->pmu, BIT_ULL(slot->counter));
	/* Last, so that the event does not count the taking of its own sample. */
	sepia_counter_arm(slot, tally);
	return true;
}

/* NMI. An overflow while the LVT entry is masked raises no NMI, so look again after unmasking. */
static noinline int serve_several(struct sepia_cpu *cpu, struct pt_regs *regs, u64 began)
{
	const struct sepia_turn *turn = cpu->turn;
	const struct sepia_pmu *pmu = cpu->pmu;
	int handled = 0;

	for (int pass = 0; pass < (pmu->masks_lvt ? MAX_PASSES : 1); pass++) {
		u64 due = turn->sampled_counters;

		if (pmu->status_msr)
			due &= sepia_rdmsr(pmu->status_msr);
		if (!due)
			break;
		acknowledge(pmu, due);
		for (const struct sepia_slot *slot = turn->slots;
		     slot < turn->slots + turn->sampled; slot++)
			if (due & BIT_ULL(slot->counter))
				handled += serve(cpu, slot, regs, began, true);
	}
	if (handled > 1)
		cpu->nmi_owed = true;
	return handled;
}

/* NMI. */
static int sepia_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);
	const struct sepia_turn *turn = READ_ONCE(cpu->turn);
	u64 began = rdtsc();
	int handled = 0;

	if (likely(turn && turn->sampled == 1))
		handled = serve(cpu, turn->slots, regs, began, false);
	else if (turn && turn->sampled)
		handled = serve_several(cpu, regs, began);
	if (likely(handled)) {
		cpu->nmi_ended = rdtsc();
		cpu->nmi_cost = cpu->nmi_ended - began;
		return handled;
	}
	if (!cpu->nmi_owed)
		return NMI_DONE;
	cpu->nmi_owed = false;
	if (cpu->pmu)
		sepia_write_lvt(APIC_DM_NMI);
	return NMI_HANDLED;
}

/* Process context. */
int sepia_nmi_register(void)
{
	min_gap_ticks = (u64)tsc_khz * MIN_GAP_US / USEC_PER_MSEC;
	return register_nmi_handler(NMI_LOCAL, sepia_nmi_handler, 0, "sepia");
}

/* Process context. */
void sepia_nmi_unregister(void)
{
	unregister_nmi_handler(NMI_LOCAL, "sepia");
}
