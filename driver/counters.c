// SPDX-License-Identifier: GPL-2.0
/*
 * Puts a turn on the counters and takes it off. Each counter is gated by its own enable bit, not
 * by the global control, which KVM and perf rewrite as if it were theirs.
 */
#include <linux/math64.h>
#include <asm/tsc.h>

#include "counters.h"

#define RDPMC_METRICS BIT(29)

DEFINE_PER_CPU(struct sepia_cpu, sepia_cpu);

/* NMI, or interrupts off. Sets the global control so that each counter's own enable bit decides. */
void sepia_counters_enable(const struct sepia_cpu *cpu, bool metrics)
{
	wrmsrq(cpu->pmu->global_control_msr, sepia_pmu_own_counters(cpu->pmu) | cpu->held_global |
						     (metrics ? BIT_ULL(SEPIA_FIRST_METRIC) : 0));
}

/* Interrupts off, with cpu->lane set. */
void sepia_counters_start(struct sepia_cpu *cpu, const struct sepia_turn *turn)
{
	const struct sepia_slot *slot, *end = turn->slots + turn->count;
	const struct sepia_pmu *pmu = cpu->pmu;

	for (slot = turn->slots; slot < end; slot++) {
		struct sepia_tally *tally = &cpu->lane->tallies[slot->event];

		if (slot->select & SELECT_INTERRUPT) {
			sepia_counter_arm(slot, tally);
		} else if (slot->count_msr) {
			tally->raw = 0;
			wrmsrq(slot->count_msr, 0);
		}
	}
	for (int index = 0; index < EXTRA_REGISTERS; index++)
		if (turn->extra[index])
			wrmsrq_safe(pmu->extra_msr[index], turn->extra[index]);
	if (turn->metrics) {
		wrmsrq(pmu->metrics_msr, 0);
		sepia_counters_enable(cpu, true);
	}
	if (turn->aborts_transactions) {
		wrmsrq(pmu->abort_msr, MSR_TFA_RTM_FORCE_ABORT);
		cpu->lane->ring.page->troubles |= SEPIA_TROUBLE_TSX_ABORTED;
	}

	barrier();
	WRITE_ONCE(cpu->turn, turn);
	for (slot = turn->slots; slot < end; slot++)
		if (slot->select_msr)
			wrmsrq(slot->select_msr, slot->select | SELECT_ENABLE);
	if (turn->fixed_control)
		wrmsrq(pmu->fixed_control_msr, turn->fixed_control | cpu->held_fixed);
}

/*
 * NMI, or interrupts off with the counters stopped. PERF_METRICS holds 255ths of the slots since
 * both were zero, so they are read and cleared together, standing still.
 */
static void take_metrics(const struct sepia_cpu *cpu, u64 *slots, u64 *shares)
{
	const struct sepia_pmu *pmu = cpu->pmu;

	wrmsrq(pmu->global_control_msr, cpu->held_global);
	*slots = sepia_rdpmc(sepia_rdpmc_index(SLOTS_COUNTER));
	*shares = sepia_rdpmc(RDPMC_METRICS);
	wrmsrq(sepia_count_msr(pmu, SLOTS_COUNTER), 0);
	wrmsrq(pmu->metrics_msr, 0);
	sepia_counters_enable(cpu, true);
}

/* NMI, or interrupts off with the counters stopped. */
void sepia_counters_read_all(struct sepia_cpu *cpu, const struct sepia_turn *turn)
{
	u64 slots = 0, shares = 0;

	if (turn->metrics)
		take_metrics(cpu, &slots, &shares);
	for (unsigned int i = 0; i < turn->count; i++) {
		const struct sepia_slot *slot = &turn->slots[i];
		struct sepia_tally *tally = &cpu->lane->tallies[slot->event];

		if (slot->counter >= SEPIA_FIRST_METRIC) {
			u8 share = shares >> 8 * (slot->counter - SEPIA_FIRST_METRIC);

			tally->value += mul_u64_u32_div(slots, share, 255);
		} else if (turn->metrics && slot->counter == SLOTS_COUNTER) {
			tally->value += slots;
		} else {
			sepia_counter_read(slot, tally);
		}
	}
}

/* Interrupts off, with a turn running. A hypervisor may keep bits of its own in the upper half. */
bool sepia_counters_were_changed(const struct sepia_cpu *cpu)
{
	const struct sepia_turn *turn = cpu->turn;

	for (const struct sepia_slot *slot = turn->slots; slot < turn->slots + turn->count; slot++)
		if (slot->select_msr &&
		    (u32)sepia_rdmsr(slot->select_msr) != (u32)(slot->select | SELECT_ENABLE))
			return true;
	return turn->fixed_control &&
	       sepia_rdmsr(cpu->pmu->fixed_control_msr) != (turn->fixed_control | cpu->held_fixed);
}

/*
 * Interrupts off. Returns whether an overflow has had no NMI. It stays due, and fires at the next
 * start.
 */
bool sepia_counters_stop(struct sepia_cpu *cpu)
{
	const struct sepia_turn *turn = cpu->turn;
	const struct sepia_pmu *pmu = cpu->pmu;
	bool owed_before;
	u64 overflowed = 0;

	/* Where perf cannot be kept out, at least notice that it came. */
	if (pmu->unreservable && sepia_counters_were_changed(cpu))
		cpu->lane->disturbed++;
	for (unsigned int i = 0; i < turn->count; i++)
		if (turn->slots[i].select_msr)
			wrmsrq(turn->slots[i].select_msr, turn->slots[i].select);
	if (turn->fixed_control)
		wrmsrq(pmu->fixed_control_msr, cpu->held_fixed);
	if (turn->aborts_transactions)
		wrmsrq(pmu->abort_msr, 0);

	/* Until the counters are read, assume that an NMI is on its way. */
	owed_before = READ_ONCE(cpu->nmi_owed);
	WRITE_ONCE(cpu->nmi_owed, true);
	WRITE_ONCE(cpu->turn, NULL);
	barrier();
	sepia_counters_read_all(cpu, turn);
	for (unsigned int i = 0; i < turn->sampled; i++)
		if (cpu->lane->tallies[turn->slots[i].event].left <= 0)
			overflowed |= BIT_ULL(turn->slots[i].counter);
	if (overflowed) {
		cpu->overflow_found = rdtsc();
		sepia_counters_acknowledge(pmu, overflowed);
	} else {
		WRITE_ONCE(cpu->nmi_owed, owed_before);
	}
	if (turn->metrics)
		sepia_counters_enable(cpu, false);
	return overflowed;
}
