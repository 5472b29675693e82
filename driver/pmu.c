// SPDX-License-Identifier: GPL-2.0
/* Finds out what the machine's PMUs have. */
#include <linux/cpu.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>

#include "pmu.h"

const struct sepia_vendor *sepia_vendor;
struct sepia_pmu sepia_pmus[SEPIA_CORE_TYPES];
struct sepia_held sepia_held;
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

/*
 * Any context. On Alder and Raptor Lake with no efficiency cores CPUID says that the CPU is not
 * hybrid, while Linux, and so the client, calls its cores performance cores.
 */
bool sepia_pmu_has_core_type(enum sepia_core_type type)
{
	const struct sepia_pmu *sole = &sepia_pmus[SEPIA_CORE_ANY];

	if (type == SEPIA_CORE_ANY || sepia_pmus[type].counters)
		return true;
	return sole->counters && type == (sole->atom ? SEPIA_CORE_ATOM : SEPIA_CORE_PERFORMANCE);
}

/* Any context. Lists every MSR that the driver may change, in an order fit to restore them in. */
unsigned int sepia_pmu_list_msrs(const struct sepia_pmu *pmu, u32 *msrs)
{
	unsigned int counter, count = 0;

	for_each_counter(counter, sepia_pmu_own_counters(pmu)) {
		if (counter < SEPIA_FIRST_FIXED)
			msrs[count++] = sepia_select_msr(pmu, counter);
		msrs[count++] = sepia_count_msr(pmu, counter);
		if (pmu->reloadable & BIT_ULL(counter))
			msrs[count++] = sepia_count_msr(pmu, counter) + RELOAD_OFFSET;
	}
	for (int index = 0; index < EXTRA_REGISTERS; index++)
		if (pmu->extra_msr[index])
			msrs[count++] = pmu->extra_msr[index];
	if (pmu->abort_msr)
		msrs[count++] = pmu->abort_msr;
	if (pmu->metrics_msr)
		msrs[count++] = pmu->metrics_msr;
	if (pmu->fixed_control_msr)
		msrs[count++] = pmu->fixed_control_msr;
	if (pmu->global_control_msr)
		msrs[count++] = pmu->global_control_msr;
	return count;
}

/* Interrupts off. Whether the register gives @value back. It is left as it was. */
bool sepia_msr_takes(u32 msr, u64 value)
{
	u64 before = sepia_rdmsr(msr);
	bool taken = !wrmsrq_safe(msr, value) && sepia_rdmsr(msr) == value;

	wrmsrq_safe(msr, before);
	return taken;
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

	trial->taken = sepia_msr_takes(trial->msr, trial->value);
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

/* Process context. A line for each core type. */
static int describe_pmus(char *buffer, const struct kernel_param *unused)
{
	static const char *const names[] = { "all", "performance", "efficiency", "low-power" };
	int length = 0;

	for (int type = 0; type < SEPIA_CORE_TYPES; type++) {
		const struct sepia_pmu *pmu = &sepia_pmus[type];
		u64 counters = pmu->counters;

		if (!counters)
			continue;
		length += scnprintf(
			buffer + length, PAGE_SIZE - length,
			"%s cores: version %u, %d bits, general %#llx, fixed %#llx, metrics %#llx, held %#llx, %u branch records%s\n",
			names[type], pmu->version, fls64(pmu->general.value_mask),
			counters & GENERAL_COUNTERS,
			(counters & FIXED_COUNTERS) >> SEPIA_FIRST_FIXED,
			counters >> SEPIA_FIRST_METRIC, counters & sepia_held.counters,
			pmu->recorder.depth, pmu->abort_msr ? ", TSX force-abort" : "");
	}
	return length;
}

/* Module load. */
static int refuse_value(const char *value, const struct kernel_param *unused)
{
	return -EPERM;
}

static const struct kernel_param_ops description = { .set = refuse_value, .get = describe_pmus };
module_param_cb(pmu, &description, NULL, 0444);
MODULE_PARM_DESC(pmu, "What the driver has found, for a bug report (read-only)");
