// SPDX-License-Identifier: GPL-2.0
/* Looks at each CPU's counters, and leaves them as they were. */
#include <linux/smp.h>
#include <asm/asm.h>

#include "survey.h"

#define TRIAL_COUNT 0x5e91a5a5
#define TRIAL_SELECT (SELECT_USER | 0xc0)

struct findings {
	u64 running;
	enum sepia_reason reason;
};

static DEFINE_PER_CPU(struct findings, cpu_findings);

/* Interrupts off. Returns the counters that are running, and whether any is set to interrupt. */
static u64 find_running(const struct sepia_pmu *pmu, bool *interrupts)
{
	u64 fixed = pmu->fixed_control_msr ? sepia_rdmsr(pmu->fixed_control_msr) : 0;
	unsigned int counter;
	u64 running = 0;

	for_each_counter(counter, pmu->counters & GENERAL_COUNTERS) {
		u64 select = sepia_rdmsr(sepia_select_msr(pmu, counter));

		if (select & SELECT_ENABLE) {
			running |= BIT_ULL(counter);
			*interrupts |= !!(select & SELECT_INTERRUPT);
		}
	}
	for_each_counter(counter, pmu->counters & FIXED_COUNTERS) {
		u64 control = fixed >> sepia_fixed_shift(counter);

		if (control & (FIXED_KERNEL | FIXED_USER)) {
			running |= BIT_ULL(counter);
			*interrupts |= !!(control & FIXED_INTERRUPT);
		}
	}
	return running;
}

/* Any context. Gives 0 where RDPMC faults. */
static u32 try_rdpmc(u32 index)
{
	u32 low = 0, high;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE(1b, 2b) : "+a"(low), "=d"(high) : "c"(index));
	return low;
}

/* Interrupts off. */
static bool counter_works(const struct sepia_pmu *pmu, unsigned int counter)
{
	u32 msr = sepia_count_msr(pmu, counter);
	u64 before = sepia_rdmsr(msr);
	bool works = !wrmsrq_safe(msr, TRIAL_COUNT) &&
		     try_rdpmc(sepia_rdpmc_index(counter)) == TRIAL_COUNT;

	wrmsrq_safe(msr, before);
	return works && (counter >= SEPIA_FIRST_FIXED ||
			 sepia_msr_takes(sepia_select_msr(pmu, counter), TRIAL_SELECT));
}

/*
 * Interrupts off. A hypervisor may advertise counters that it does not have. It then drops writes
 * and faults on RDPMC, which in the scheduler would be the end of the machine.
 */
static bool counters_work(const struct sepia_pmu *pmu, u64 counters)
{
	u32 control = pmu->global_control_msr;
	unsigned int counter;

	for_each_counter(counter, counters & (GENERAL_COUNTERS | FIXED_COUNTERS))
		if (!counter_works(pmu, counter))
			return false;
	return !control || sepia_msr_takes(control, sepia_rdmsr(control) | counters);
}

/*
 * Interrupts off. Firmware only reads the counters that it runs, and the driver can go round them.
 * Whoever takes interrupts needs the one LVT entry too. perf asks for them even when it only
 * counts, which tells it from firmware where its reservations leave no mark.
 */
static void survey_cpu(void *unused)
{
	const struct sepia_pmu *pmu = &sepia_pmus[this_cpu_read(sepia_core_type)];
	struct findings *findings = this_cpu_ptr(&cpu_findings);
	u64 counters = pmu->counters & (GENERAL_COUNTERS | FIXED_COUNTERS);
	bool interrupts = false;

	findings->running = find_running(pmu, &interrupts);
	findings->reason = SEPIA_REFUSED_NOTHING;
	if (interrupts)
		findings->reason = pmu->unreservable ? SEPIA_REFUSED_PERF : SEPIA_REFUSED_ENABLED;
	else if (!counters || !counters_work(pmu, counters & ~findings->running))
		findings->reason = SEPIA_REFUSED_DEAD_COUNTERS;
}

/* Process context, with CPU hotplug held off and the PMU not yet taken. Sets sepia_held. */
enum sepia_reason sepia_survey_cpus(u32 *culprit)
{
	unsigned int cpu;

	sepia_held = (struct sepia_held){};
	on_each_cpu(survey_cpu, NULL, true);
	for_each_online_cpu(cpu) {
		const struct findings *findings = per_cpu_ptr(&cpu_findings, cpu);

		if (findings->reason) {
			*culprit = cpu;
			return findings->reason;
		}
		if (findings->running)
			sepia_held =
				(struct sepia_held){ sepia_held.counters | findings->running, cpu };
	}
	return SEPIA_REFUSED_NOTHING;
}
