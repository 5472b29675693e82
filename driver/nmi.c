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

static u64 min_gap_ticks __read_mostly, latency_ticks __read_mostly;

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
	if (unlikely(tally->flags & SEPIA_EVENT_BRANCHES) && cpu->recording.modes) {
		sepia_sample_take_branches(cpu);
		hit.flags |= SEPIA_SAMPLE_BRANCHES;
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
		sepia_counters_acknowledge(cpu->pmu, BIT_ULL(slot->counter));
	/* Last, so that the event does not count the taking of its own sample. */
	sepia_counter_arm(slot, tally);
	return true;
}

/*
 * NMI. Asks the counters and not the status register, which perf's handler has cleared if it runs
 * at all, as it does for Intel PT. Unmasking comes first: an overflow before that is seen here,
 * and one after it raises an NMI.
 */
static int serve_all(struct sepia_cpu *cpu, const struct sepia_turn *turn, struct pt_regs *regs,
		     u64 began)
{
	bool records = turn && cpu->recording.modes;
	int served = 0;

	if (records)
		sepia_branches_hold(cpu->pmu);
	sepia_counters_acknowledge(cpu->pmu, sepia_pmu_own_counters(cpu->pmu));
	for (unsigned int i = 0; turn && i < turn->sampled; i++)
		served += serve(cpu, &turn->slots[i], regs, began, true);
	if (records)
		sepia_branches_go_on(&cpu->recording, cpu->pmu);
	return served;
}

/* NMI. */
static __always_inline void note_cost(struct sepia_cpu *cpu, u64 began)
{
	cpu->nmi_ended = rdtsc();
	cpu->nmi_cost = cpu->nmi_ended - began;
}

/*
 * NMI, for several events, branch records, or no overflow at all. The kernel reports an NMI that
 * nobody claims, or panics, so claim it if it came from the PMU, as a masked LVT entry proves.
 */
static noinline int handle_the_rest(struct sepia_cpu *cpu, const struct sepia_turn *turn,
				    struct pt_regs *regs, u64 began)
{
	bool owed = cpu->nmi_owed, masked = false;
	int served = 0;

	if (cpu->pmu) {
		masked = sepia_read_lvt() & APIC_LVT_MASKED;
		served = serve_all(cpu, turn, regs, began);
	}
	if (served) {
		cpu->nmi_owed |= served > 1;
		note_cost(cpu, began);
		return served;
	}
	cpu->nmi_owed = false;
	if (masked || owed || began - max(cpu->nmi_ended, cpu->overflow_found) < latency_ticks)
		return NMI_HANDLED;
	return NMI_DONE;
}

/* NMI. */
static int sepia_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);
	const struct sepia_turn *turn = READ_ONCE(cpu->turn);
	u64 began = rdtsc();

	if (unlikely(!turn || turn->sampled != 1 || cpu->recording.modes ||
		     !serve(cpu, turn->slots, regs, began, false)))
		return handle_the_rest(cpu, turn, regs, began);
	note_cost(cpu, began);
	return NMI_HANDLED;
}

/* Process context. */
int sepia_nmi_register(void)
{
	min_gap_ticks = (u64)tsc_khz * MIN_GAP_US / USEC_PER_MSEC;
	latency_ticks = (u64)tsc_khz * sepia_vendor->nmi_latency_ms;
	return register_nmi_handler(NMI_LOCAL, sepia_nmi_handler, 0, "sepia");
}

/* Process context. */
void sepia_nmi_unregister(void)
{
	unregister_nmi_handler(NMI_LOCAL, "sepia");
}
