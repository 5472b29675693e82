// SPDX-License-Identifier: GPL-2.0
/* AMD's core counters from Zen on (APM volume 2, "Performance Monitoring Counters"). */
#include <linux/kernel.h>

#include "pmu.h"

#define LEAF_PERFMON_V2 0x80000022
#define FAMILY_ZEN 0x17
#define EVENT_RETIRED_FLOPS 0x003

#define FEATURE_BRANCH_RECORDS BIT(1)
#define FEATURE_FREEZE BIT(2)

/* This CPU's hotplug thread. The arguments are from LEAF_PERFMON_V2. */
static void find_recorder(struct sepia_pmu *pmu, u32 features, u32 sizes)
{
	struct sepia_recorder recorder = {
		.kind = SEPIA_BRANCHES_AMD,
		.depth = min_t(u32, sizes >> 4 & 0x3f,
			       16), /* only so many have documented addresses */
		.gives = SEPIA_GIVES_PREDICTION,
		.switch_msr = 0xc000010f,
		.switch_bit = BIT(6),
		.filter_msr = 0xc000010e,
		.from_msr = 0xc0010300,
		.to_msr = 0xc0010301,
		.stride = 2,
		.from_bits = 58,
		.to_bits = 58,
		.freezes = features & FEATURE_FREEZE,
		.frozen_status = features & FEATURE_FREEZE ? STATUS_BRANCHES_FROZEN : 0,
	};

	if (features & FEATURE_BRANCH_RECORDS && recorder.depth && msr_exists(recorder.filter_msr))
		pmu->recorder = recorder;
}

/* This CPU's hotplug thread. */
static enum sepia_core_type amd_probe(struct sepia_pmu *pmu)
{
	u32 eax = 0, ebx = 0, ecx, edx, count = 6;
	u64 value;

	/* Older families tie most events to certain counters, by rules that are not here. */
	if (boot_cpu_data.x86 < FAMILY_ZEN || !boot_cpu_has(X86_FEATURE_PERFCTR_CORE) ||
	    rdmsrq_safe(MSR_F15H_PERF_CTL, &value))
		return SEPIA_CORE_ANY;
	pmu->version = 1;
	if (boot_cpu_data.extended_cpuid_level >= LEAF_PERFMON_V2)
		cpuid_count(LEAF_PERFMON_V2, 0, &eax, &ebx, &ecx, &edx);
	if (eax & BIT(0)) {
		pmu->version = 2;
		count = min(ebx & 0xf, count); /* only six have documented addresses */
		pmu->global_control_msr = MSR_AMD64_PERF_CNTR_GLOBAL_CTL;
		pmu->acknowledge_msr = MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR;
		find_recorder(pmu, eax, ebx);
	}
	pmu->counters = BIT_ULL(count) - 1;
	pmu->general = sepia_amd.reserved_as;
	pmu->general.value_mask = GENMASK_ULL(47, 0);
	return SEPIA_CORE_ANY;
}

/* Process context. */
static enum sepia_reason amd_encode(const struct sepia_pmu *pmu, const struct sepia_event *event,
				    struct sepia_encoding *encoding)
{
	if (event->select > 0xfff || event->umask > 0xff)
		return SEPIA_REFUSED_EVENT;
	if (event->extra)
		return SEPIA_REFUSED_EXTRA;
	/* It can rise by more than 15 a cycle, and undercounts unless two counters are merged. */
	if (event->select == EVENT_RETIRED_FLOPS)
		return SEPIA_REFUSED_UNSUPPORTED;
	encoding->select |= (u64)(event->select >> 8) << 32;
	encoding->counters = GENERAL_COUNTERS;
	return SEPIA_REFUSED_NOTHING;
}

const struct sepia_vendor sepia_amd = {
	.id = SEPIA_VENDOR_AMD,
	.probe = amd_probe,
	.encode = amd_encode,
	.reserved_as = { MSR_F15H_PERF_CTR, MSR_F15H_PERF_CTL, 2 },
	/* An NMI can come after an earlier one has served its counter. Linux allows as long. */
	.nmi_latency_ms = 100,
};
