// SPDX-License-Identifier: GPL-2.0
/* Finds out what the machine's PMUs have. */
#include <linux/cpu.h>
#include <linux/smp.h>

#include "pmu.h"

const struct sepia_vendor *sepia_vendor;
struct sepia_pmu sepia_pmus[SEPIA_CORE_TYPES];
DEFINE_PER_CPU(enum sepia_core_type, sepia_core_type);

/* Module load. */
int sepia_pmu_choose_vendor(void)
{
	switch (boot_cpu_data.x86_vendor) {
	case X86_VENDOR_INTEL:
		sepia_vendor = &sepia_intel;
		return 0;
	case X86_VENDOR_AMD:
	case X86_VENDOR_HYGON:
		sepia_vendor = &sepia_amd;
		return 0;
	default:
		return -ENODEV;
	}
}

/* This CPU's hotplug thread. The first CPU of a core type speaks for all of them. */
void sepia_pmu_probe_cpu(void)
{
	struct sepia_pmu pmu = {};
	enum sepia_core_type type = sepia_vendor->probe(&pmu);

	this_cpu_write(sepia_core_type, type);
	if (!sepia_pmus[type].counters)
		sepia_pmus[type] = pmu;
}

/* Any context. The counters that some core type has. */
u64 sepia_pmu_all_counters(void)
{
	u64 counters = 0;

	for (int type = 0; type < SEPIA_CORE_TYPES; type++)
		counters |= sepia_pmus[type].counters;
	return counters;
}

/* Any context. Lists every MSR that the driver may change, in an order fit to restore them in. */
unsigned int sepia_pmu_list_msrs(const struct sepia_pmu *pmu, u32 *msrs)
{
	unsigned int counter, count = 0;

	for_each_counter(counter, pmu->counters & GENERAL_COUNTERS) {
		msrs[count++] = pmu->general.select_msr + counter * pmu->general.stride;
		msrs[count++] = pmu->general.count_msr + counter * pmu->general.stride;
	}
	for_each_counter(counter, (pmu->counters & FIXED_COUNTERS) >> SEPIA_FIRST_FIXED)
		msrs[count++] = pmu->fixed.count_msr + counter * pmu->fixed.stride;
	for (int index = 0; index < EXTRA_REGISTERS; index++)
		if (pmu->extra_msr[index])
			msrs[count++] = pmu->extra_msr[index];
	if (pmu->metrics_msr)
		msrs[count++] = pmu->metrics_msr;
	if (pmu->fixed_control_msr)
		msrs[count++] = pmu->fixed_control_msr;
	if (pmu->global_control_msr)
		msrs[count++] = pmu->global_control_msr;
	return count;
}

/* Interrupts off. Whether firmware or another driver has a counter of this CPU running. */
bool sepia_pmu_in_use(const struct sepia_pmu *pmu)
{
	const u64 fixed_privilege_bits = 0x3333333333333333;
	const struct sepia_bank *bank = &pmu->general;
	unsigned int counter;

	for_each_counter(counter, pmu->counters & GENERAL_COUNTERS)
		if (sepia_rdmsr(bank->select_msr + counter * bank->stride) & SELECT_ENABLE)
			return true;
	return pmu->fixed_control_msr && sepia_rdmsr(pmu->fixed_control_msr) & fixed_privilege_bits;
}

struct extra_trial {
	u32 msr;
	u64 value;
	bool taken;
};

/* Interrupts off. */
static void try_extra(void *argument)
{
	struct extra_trial *trial = argument;
	u64 before = sepia_rdmsr(trial->msr);

	trial->taken =
		!wrmsrq_safe(trial->msr, trial->value) && sepia_rdmsr(trial->msr) == trial->value;
	wrmsrq_safe(trial->msr, before);
}

/*
 * Process context, with the PMU claimed. The valid bits of these registers differ in every model,
 * and the CPU knows them best: it faults on a reserved one.
 */
bool sepia_pmu_takes_extra(enum sepia_core_type type, enum sepia_extra index, u64 value)
{
	struct extra_trial trial = { sepia_pmus[type].extra_msr[index], value };
	unsigned int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		if (per_cpu(sepia_core_type, cpu) == type) {
			smp_call_function_single(cpu, try_extra, &trial, true);
			break;
		}
	}
	cpus_read_unlock();
	return trial.taken;
}
