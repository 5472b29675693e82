// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural PMU, version 2 and later (SDM volume 3B, "Performance Monitoring"). */
#include <linux/kernel.h>
#include <asm/perf_event.h>

#include "pmu.h"

#define LEAF_PERFMON 0x0a
#define LEAF_HYBRID 0x1a
#define LEAF_PERFMON_EXTENDED 0x23

#define CAPABILITY_FULL_WIDTH BIT_ULL(13)
#define CAPABILITY_METRICS BIT_ULL(15)

#define MAX_FIXED_COUNTERS 7
#define UMASK_FIRST_METRIC 0x80
#define CODE_MASK 0xffffULL

struct leaf {
	u32 eax, ebx, ecx, edx;
};

static struct leaf read_leaf(u32 number, u32 subleaf)
{
	struct leaf leaf = {};

	if (boot_cpu_data.cpuid_level >= (int)number)
		cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

/* @models ends with 0. */
static bool model_is_among(const u8 *models)
{
	while (*models && *models != boot_cpu_data.x86_model)
		models++;
	return boot_cpu_data.x86 == 6 && *models;
}

static bool msr_exists(u32 msr)
{
	u64 value;

	return !rdmsrq_safe(msr, &value);
}

static enum sepia_core_type find_core_type(struct sepia_pmu *pmu)
{
	/* Silvermont to Tremont, and Xeon Phi, which CPUID does not name as Atom cores. */
	static const u8 early_atoms[] = { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c, 0x5f,
					  0x7a, 0x86, 0x96, 0x9c, 0x57, 0x85, 0 };
	static const u8 arrow_lake_h[] = { 0xc5, 0 };
	const u32 atom = 0x20, crestmont = 2;
	u32 identity = read_leaf(LEAF_HYBRID, 0).eax;

	pmu->atom = identity >> 24 == atom || model_is_among(early_atoms);
	if (!(read_leaf(7, 0).edx & BIT(15)))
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
	general &= BIT_ULL(pmu->version >= 6 ? MAX_GENERAL_COUNTERS : 8) - 1;
	fixed &= BIT_ULL(pmu->version >= 6 ? MAX_FIXED_COUNTERS : 4) - 1;
	pmu->counters = general | fixed << SEPIA_FIRST_FIXED;
}

static void find_registers(struct sepia_pmu *pmu, u64 capabilities)
{
	static const u32 extra_msrs[] = { MSR_OFFCORE_RSP_0, MSR_OFFCORE_RSP_1, MSR_PEBS_FRONTEND };
	/* On Nehalem and Westmere, SMT siblings would overwrite each other's offcore filter. */
	static const u8 shared_extras[] = { 0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f, 0 };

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
	pmu->status_msr = MSR_CORE_PERF_GLOBAL_STATUS;
	pmu->acknowledge_msr = MSR_CORE_PERF_GLOBAL_OVF_CTRL;
	for (int index = 0; index < EXTRA_REGISTERS; index++)
		if (!model_is_among(shared_extras) && msr_exists(extra_msrs[index]))
			pmu->extra_msr[index] = extra_msrs[index];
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
	pmu->general.value_mask = GENMASK_ULL(min(general_width, 64U) - 1, 0);
	pmu->fixed.value_mask = GENMASK_ULL(clamp(fixed_width, 32U, 64U) - 1, 0);
	pmu->any_thread = pmu->version >= 3 && !(perfmon.edx & BIT(15));
	pmu->masks_lvt = true;
	return type;
}

static u64 counters_for(const struct sepia_event *event)
{
	bool plain = !event->cmask && !(event->flags & (SEPIA_EVENT_EDGE | SEPIA_EVENT_INVERT));

	if (!event->select) {
		if (plain && event->umask >= 1 && event->umask <= MAX_FIXED_COUNTERS)
			return BIT_ULL(SEPIA_FIRST_FIXED + event->umask - 1);
		if (plain && !event->period && (event->umask & ~7) == UMASK_FIRST_METRIC)
			return BIT_ULL(SEPIA_FIRST_METRIC + event->umask - UMASK_FIRST_METRIC);
		return 0;
	}
	if (plain && !event->umask && event->select == 0xc0) /* instructions */
		return GENERAL_COUNTERS | BIT_ULL(SEPIA_FIRST_FIXED);
	if (plain && !event->umask && event->select == 0x3c) /* cycles */
		return GENERAL_COUNTERS | BIT_ULL(SEPIA_FIRST_FIXED + 1);
	return GENERAL_COUNTERS;
}

static void offer_extra(const struct sepia_pmu *pmu, struct sepia_encoding *encoding,
			enum sepia_extra index, u16 code)
{
	if (!pmu->extra_msr[index])
		return;
	encoding->choices[encoding->choice_count].index = index;
	encoding->choices[encoding->choice_count++].code = code;
}

/* The fixed list of events that take an extra register. Offcore events have a twin. */
static void offer_extras(const struct sepia_pmu *pmu, struct sepia_encoding *encoding)
{
	u16 code = encoding->select & CODE_MASK;

	switch (code) {
	case 0x01b7:
	case 0x01bb:
	case 0x02b7:
		offer_extra(pmu, encoding, EXTRA_OFFCORE_0, 0x01b7);
		offer_extra(pmu, encoding, EXTRA_OFFCORE_1, pmu->atom ? 0x02b7 : 0x01bb);
		break;
	case 0x012a:
	case 0x012b:
		offer_extra(pmu, encoding, EXTRA_OFFCORE_0, 0x012a);
		offer_extra(pmu, encoding, EXTRA_OFFCORE_1, 0x012b);
		break;
	case 0x01c6:
	case 0x02c6:
	case 0x03c6:
	case 0x40ad:
	case 0x04c2:
		offer_extra(pmu, encoding, EXTRA_FRONTEND, code);
		break;
	}
}

/* Process context, as are the three functions above. */
static enum sepia_reason intel_encode(const struct sepia_pmu *pmu, const struct sepia_event *event,
				      struct sepia_encoding *encoding)
{
	if (event->select > 0xff || (event->umask > 0xff && !pmu->wide_umask))
		return SEPIA_REFUSED_EVENT;
	encoding->select |= (u64)(event->umask >> 8) << 40;
	encoding->counters = counters_for(event);
	if (event->extra) {
		offer_extras(pmu, encoding);
		if (!encoding->choice_count)
			return SEPIA_REFUSED_EXTRA;
	}
	return SEPIA_REFUSED_NOTHING;
}

const struct sepia_vendor sepia_intel = {
	.id = SEPIA_VENDOR_INTEL,
	.probe = intel_probe,
	.encode = intel_encode,
	.reserved_as = { MSR_ARCH_PERFMON_PERFCTR0, MSR_ARCH_PERFMON_EVENTSEL0, 1 },
};
