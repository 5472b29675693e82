// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural PMU, version 2 and later (SDM volume 3B, "Performance Monitoring"). */
#include <linux/kernel.h>
#include <asm/perf_event.h>

#include "intel.h"

#define LEAF_PERFMON 0x0a
#define LEAF_HYBRID 0x1a
#define LEAF_PERFMON_EXTENDED 0x23

#define CAPABILITY_FULL_WIDTH BIT_ULL(13)
#define CAPABILITY_METRICS BIT_ULL(15)

#define FEATURE_RTM_ALWAYS_ABORTS BIT(11)
#define FEATURE_TSX_FORCE_ABORT BIT(13)
#define FEATURE_HYBRID BIT(15)

#define MAX_LEGACY_COUNTERS 10 /* that have addresses before version 6 */

static enum sepia_core_type find_core_type(struct sepia_pmu *pmu)
{
	/* Silvermont and later, and Xeon Phi. Only some say so in CPUID, and none in a guest. */
	static const u8 atoms[] = { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c, 0x5f, 0x75, 0x7a, 0x86,
				    0x96, 0x9c, 0xaf, 0xb6, 0xbe, 0xdd, 0x57, 0x85, 0 };
	static const u8 arrow_lake_h[] = { 0xc5, 0 };
	const u32 atom = 0x20, crestmont = 2;
	u32 identity = read_leaf(LEAF_HYBRID, 0).eax;

	pmu->atom = identity >> 24 == atom || model_is_among(atoms);
	if (!(read_leaf(7, 0).edx & FEATURE_HYBRID))
		return SEPIA_CORE_ANY;
	if (!pmu->atom)
		return SEPIA_CORE_PERFORMANCE;
	if (model_is_among(arrow_lake_h) && (identity & 0xffffff) == crestmont)
		return SEPIA_CORE_LOWPOWER;
	return SEPIA_CORE_ATOM;
}

static void find_counters(struct sepia_pmu *pmu, struct leaf perfmon, enum sepia_core_type type)
{
	u64 general = BIT_ULL(min_t(u32, perfmon.eax >> 8 & 0xff, MAX_GENERAL_COUNTERS)) - 1;
	u64 fixed = (BIT_ULL(perfmon.edx & 0x1f) - 1) | (pmu->version >= 5 ? perfmon.ecx : 0);
	struct leaf extended = {};

	if (read_leaf(7, 1).eax & BIT(8))
		extended = read_leaf(LEAF_PERFMON_EXTENDED, 0);
	pmu->wide_umask = extended.ebx & BIT(0);
	if (extended.eax & BIT(2) && pmu->version >= 6) {
		struct leaf reload = read_leaf(LEAF_PERFMON_EXTENDED, 2);

		pmu->reloadable = reload.eax | (u64)reload.ebx << SEPIA_FIRST_FIXED;
	}
	if (extended.eax & BIT(1)) {
		extended = read_leaf(LEAF_PERFMON_EXTENDED, 1);
		general = extended.eax;
		fixed = extended.ebx;
	} else if (type == SEPIA_CORE_PERFORMANCE && general == 0x3f &&
		   msr_exists(MSR_ARCH_PERFMON_EVENTSEL0 + 7) &&
		   msr_exists(MSR_CORE_PERF_FIXED_CTR0 + 3)) {
		/* Alder and Raptor Lake list only the counters that both core types have. */
		general = 0xff;
		fixed |= 0xf;
	}
	general &= BIT_ULL(pmu->version >= 6 ? MAX_GENERAL_COUNTERS : MAX_LEGACY_COUNTERS) - 1;
	fixed &= BIT_ULL(MAX_FIXED_COUNTERS) - 1;
	pmu->counters = general | fixed << SEPIA_FIRST_FIXED;
}

static void find_registers(struct sepia_pmu *pmu, u64 capabilities)
{
	static const u32 extra_msrs[] = { MSR_OFFCORE_RSP_0, MSR_OFFCORE_RSP_1, MSR_PEBS_FRONTEND };
	/* On Nehalem and Westmere, SMT siblings would overwrite each other's offcore filter. */
	static const u8 shared_extras[] = { 0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f, 0 };
	u32 tsx = read_leaf(7, 0).edx & (FEATURE_TSX_FORCE_ABORT | FEATURE_RTM_ALWAYS_ABORTS);

	if (pmu->version >= 6) {
		pmu->general = (struct sepia_bank){ 0x1900, 0x1901, 4 };
		pmu->fixed = (struct sepia_bank){ 0x1980, 0, 4 };
		pmu->unreservable = true;
	} else {
		pmu->general = sepia_intel.reserved_as;
		if (capabilities & CAPABILITY_FULL_WIDTH)
			pmu->general.count_msr = MSR_IA32_PMC0;
		pmu->fixed = (struct sepia_bank){ MSR_CORE_PERF_FIXED_CTR0, 0, 1 };
	}
	if (pmu->counters & FIXED_COUNTERS)
		pmu->fixed_control_msr = MSR_CORE_PERF_FIXED_CTR_CTRL;
	pmu->global_control_msr = MSR_CORE_PERF_GLOBAL_CTRL;
	pmu->acknowledge_msr = MSR_CORE_PERF_GLOBAL_OVF_CTRL;
	pmu->freeze_msr = MSR_IA32_DEBUGCTLMSR;
	/* Some microcode of Skylake's line uses a counter to mend TSX; later it turns TSX off. */
	if (tsx == FEATURE_TSX_FORCE_ABORT && msr_exists(MSR_TSX_FORCE_ABORT))
		pmu->abort_msr = MSR_TSX_FORCE_ABORT;
	for (int index = 0; index < EXTRA_REGISTERS; index++)
		if (!model_is_among(shared_extras) && msr_exists(extra_msrs[index]))
			pmu->extra_msr[index] = extra_msrs[index];
	/* After family 6 the same event codes read four other registers. */
	if (boot_cpu_data.x86 != 6)
		pmu->extra_msr[EXTRA_OFFCORE_0] = pmu->extra_msr[EXTRA_OFFCORE_1] = 0;
}

static void find_metrics(struct sepia_pmu *pmu, u64 capabilities, enum sepia_core_type type)
{
	/* Ice, Tiger and Rocket Lake fill only the four bytes of level 1. */
	static const u8 level_1_only[] = { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x9d, 0xa7, 0 };

	/* A hybrid CPU's capabilities may list only what all its cores have. */
	if (!(capabilities & CAPABILITY_METRICS) && type != SEPIA_CORE_PERFORMANCE)
		return;
	if (!(pmu->counters & BIT_ULL(SLOTS_COUNTER)) || !msr_exists(MSR_PERF_METRICS))
		return;
	pmu->metrics_msr = MSR_PERF_METRICS;
	pmu->counters |= (model_is_among(level_1_only) ? 0xfULL : 0xffULL) << SEPIA_FIRST_METRIC;
}

/* This CPU's hotplug thread, as are the functions above. */
static enum sepia_core_type intel_probe(struct sepia_pmu *pmu)
{
	struct leaf perfmon = read_leaf(LEAF_PERFMON, 0);
	enum sepia_core_type type = find_core_type(pmu);
	u32 general_width = perfmon.eax >> 16 & 0xff, fixed_width = perfmon.edx >> 5 & 0xff;
	u64 capabilities = 0;

	pmu->version = perfmon.eax & 0xff;
	if (pmu->version < 2 || general_width < 32 || !msr_exists(MSR_CORE_PERF_GLOBAL_CTRL))
		return type;
	if (boot_cpu_has(X86_FEATURE_PDCM))
		capabilities = sepia_rdmsr(MSR_IA32_PERF_CAPABILITIES);
	find_counters(pmu, perfmon, type);
	find_registers(pmu, capabilities);
	find_metrics(pmu, capabilities, type);
	sepia_intel_probe_branches(pmu, capabilities);
	pmu->general.value_mask = GENMASK_ULL(min(general_width, 64U) - 1, 0);
	pmu->fixed.value_mask = GENMASK_ULL(clamp(fixed_width, 32U, 64U) - 1, 0);
	pmu->withdrawn_events = perfmon.ebx;
	pmu->any_thread = pmu->version >= 3 && !(perfmon.edx & BIT(15));
	return type;
}

const struct sepia_vendor sepia_intel = {
	.id = SEPIA_VENDOR_INTEL,
	.probe = intel_probe,
	.encode = sepia_intel_encode,
	.reserved_as = { MSR_ARCH_PERFMON_PERFCTR0, MSR_ARCH_PERFMON_EVENTSEL0, 1 },
};
