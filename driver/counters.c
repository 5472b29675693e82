// SPDX-License-Identifier: GPL-2.0
/*
 * Puts a turn on the counters and takes it off. Each counter is gated by its own enable bit, not
 * by the global control, which KVM and perf rewrite as if it were theirs.
 */
#include <linux/math64.h>

#include "counters.h"

#define RDPMC_SLOTS (BIT(30) | (SLOTS_COUNTER - SEPIA_FIRST_FIXED))
#define RDPMC_METRICS BIT(29)

DEFINE_PER_CPU(struct sepia_cpu, sepia_cpu);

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
		wrmsrq(pmu->global_control_msr, sepia_pmu_all_enabled(pmu, true));
	}

	barrier();
	WRITE_ONCE(cpu->turn, turn);
	for (slot = turn->slots; slot < end; slot++)
		if (slot->select_msr)
			wrmsrq(slot->select_msr, slot->select | SELECT_ENABLE);
	if (turn->fixed_control)
		wrmsrq(pmu->fixed_control_msr, turn->fixed_control);
}

/*
 * NMI, or interrupts off with the counters stopped. PERF_METRICS holds 255ths of the slots since
 * both were zero, so they are read and cleared together, standing still.
 */
static void take_metrics(const struct sepia_pmu *pmu, u64 *slots, u64 *shares)
{
	wrmsrq(pmu->global_control_msr, 0);
	*slots = sepia_rdpmc(RDPMC_SLOTS);
	*shares = sepia_rdpmc(RDPMC_METRICS);
	wrmsrq(pmu->fixed.count_msr + (SLOTS_COUNTER - SEPIA_FIRST_FIXED) * pmu->fixed.stride, 0);
	wrmsrq(pmu->metrics_msr, 0);
	wrmsrq(pmu->global_control_msr, sepia_pmu_all_enabled(pmu, true));
}

/* NMI, or interrupts off with the counters stopped. */
void sepia_counters_read_all(struct sepia_cpu *cpu, const struct sepia_turn *turn)
{
	u64 slots = 0, shares = 0;

	if (turn->metrics)
		take_metrics(cpu->pmu, &slots, &shares);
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

/* Interrupts off. Where perf cannot be kept out, at least notice that it came. */
static bool was_disturbed(const struct sepia_pmu *pmu, const struct sepia_turn *turn)
{
	for (const struct sepia_slot *slot = turn->slots; slot < turn->slots + turn->count; slot++)
		if (slot->select_msr &&
		    sepia_rdmsr(slot->select_msr) != (slot->select | SELECT_ENABLE))
			return true;
	return turn->fixed_control && sepia_rdmsr(pmu->fixed_control_msr) != turn->fixed_control;
}

/* Interrupts off. An overflow that has had no NMI stays due, and fires at the next start. */
void sepia_counters_stop(struct sepia_cpu *cpu)
{
	const struct sepia_turn *turn = cpu->turn;
	const struct sepia_pmu *pmu = cpu->pmu;
	bool owed_before;
	u64 overflowed = 0;

	if (pmu->unreservable && was_disturbed(pmu, turn))
		cpu->lane->disturbed++;
	for (unsigned int i = 0; i < turn->count; i++)
		if (turn->slots[i].select_msr)
			wrmsrq(turn->slots[i].select_msr, turn->slots[i].select);
	if (turn->fixed_control)
		wrmsrq(pmu->fixed_control_msr, 0);

	/* Until the counters are read, assume that an NMI is on its way. */
	owed_before = READ_ONCE(cpu->nmi_owed);
	WRITE_ONCE(cpu->nmi_owed, true);
	WRITE_ONCE(cpu->turn, NULL);
	barrier();
	sepia_counters_read_all(cpu, turn);
	for (unsigned int i = 0; i < turn->sampled; i++)
		if (cpu->lane->tallies[turn->slots[i].event].left <= 0)
			overflowed |= BIT_ULL(turn->slots[i].counter);
	if (!overflowed)
		WRITE_ONCE(cpu->nmi_owed, owed_before);
	else if (pmu->acknowledge_msr)
		wrmsrq(pmu->acknowledge_msr, overflowed);
	if (turn->metrics)
		wrmsrq(pmu->global_control_msr, sepia_pmu_all_enabled(pmu, false));
}
